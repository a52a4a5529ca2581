"""All that touches the device during a sweep."""
