"""Machine code to what kind of kernel it is."""
