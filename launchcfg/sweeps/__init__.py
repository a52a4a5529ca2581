"""One sweep, from start to end. Start at `run.py`."""
