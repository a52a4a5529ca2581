"""Hardware facts as TOML, every row with its source."""
