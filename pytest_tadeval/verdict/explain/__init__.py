"""Why a check failed, in words."""
