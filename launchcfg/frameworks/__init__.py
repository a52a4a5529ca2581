"""A framework's kernel object to a Kernel: one file each."""
