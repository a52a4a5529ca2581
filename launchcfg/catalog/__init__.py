"""Table rows to devices, and finding a device by name."""
