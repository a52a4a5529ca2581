"""Which blocks a kernel is right for, read from its machine code. Start at `finding.py`."""
