from pytest_tadeval.streaming.run import Run as AlertedPoints

__all__ = ["AlertedPoints"]
