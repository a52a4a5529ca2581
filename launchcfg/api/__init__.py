"""The public functions: resolve what the caller gave, then call the other packages."""
