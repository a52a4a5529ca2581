"""Pick GPU launch sizes."""

__version__ = "0.1.0"
