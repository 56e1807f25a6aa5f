from typing import Any

ScoredPoints = Any
