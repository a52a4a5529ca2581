"""Which launches are legal, and which is best."""
