"""The caller's arguments, to plain values and allocations."""
