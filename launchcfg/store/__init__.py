"""Remembered results."""
