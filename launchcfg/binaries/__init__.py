"""Bytes to kernels: one file per format or container."""
