"""Tracing a program, replaying its launches at other sizes, and applying the winners.

Start at `run.py`.
"""
