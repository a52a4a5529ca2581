"""Timed launches: arguments, timing, statistics and the worker process."""
