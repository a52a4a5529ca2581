"""The parts of the `Tuner`."""
