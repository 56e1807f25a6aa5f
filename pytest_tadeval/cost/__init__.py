"""Measuring a detector's time and memory, and the limits on both."""
