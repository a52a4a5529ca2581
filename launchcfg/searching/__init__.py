"""Which configuration to try next. Nothing here knows what a kernel is: it sees only numbers."""
