from pytest_tadeval.streaming.definition import Metric

__all__ = ["Metric"]
