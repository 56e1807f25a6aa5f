"""Stored scores, and the verdict on whether a detector has fallen below them."""
