"""The benchmark corpus: its kernels, their recorded times, and the scoring of launch rules."""
