"""Whether a drop is more than seed noise or rounding."""
