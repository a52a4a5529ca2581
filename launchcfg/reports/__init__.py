"""Terminal tables, JSON, HTML and exports."""
