"""Kernel, device and block size to occupancy: one file per vendor."""
