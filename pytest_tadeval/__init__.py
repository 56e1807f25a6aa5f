"""Stop anomaly detectors from getting worse unnoticed."""
