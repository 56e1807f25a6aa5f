"""Checks that need no baseline. None of them passes when it has nothing to check."""

from pytest_tadeval.assertions.beats_random import assert_beats_random
from pytest_tadeval.assertions.bounded_cost import assert_bounded
from pytest_tadeval.assertions.bounds import assert_at_least, assert_at_most, assert_not_worse
from pytest_tadeval.assertions.contract.checks import CONTRACT_CHECKS, assert_contract
from pytest_tadeval.assertions.detection import assert_detects

__all__ = [
    "CONTRACT_CHECKS",
    "assert_at_least",
    "assert_at_most",
    "assert_beats_random",
    "assert_bounded",
    "assert_contract",
    "assert_detects",
    "assert_not_worse",
]
