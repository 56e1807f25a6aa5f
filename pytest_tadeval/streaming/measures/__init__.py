"""The metrics of a run, by name."""
