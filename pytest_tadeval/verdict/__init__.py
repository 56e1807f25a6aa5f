"""Whether a run has fallen below its baseline, why, and what an update writes."""
