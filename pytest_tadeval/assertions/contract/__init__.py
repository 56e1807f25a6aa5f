"""Checks for bugs that scores barely show."""
