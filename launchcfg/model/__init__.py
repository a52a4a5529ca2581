"""The values that every other package passes around, and the errors."""
