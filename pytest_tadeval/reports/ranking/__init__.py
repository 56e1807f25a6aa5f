"""Detectors ranked over the datasets that they share."""
