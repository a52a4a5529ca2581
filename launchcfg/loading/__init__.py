"""Whatever the caller gave, to a `Kernel` and a `Device`."""
