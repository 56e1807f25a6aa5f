"""`datasets` and `fetch`: the catalog, and what of it is in the cache."""

from pytest_tadeval.datasets.catalog import availability
from pytest_tadeval.wording import aligned


def datasets(patterns: list[str]) -> int:
    return _show(availability.describe(*patterns))


def fetch(patterns: list[str]) -> int:
    return _show(availability.fetch(*patterns))


def _show(descriptions: list[availability.Description]) -> int:
    rows = [
        (each.name, f"{-(-each.size // 1000):,} kB" if each.size else "", each.state, each.licence)
        for each in descriptions
    ]
    print("\n".join(aligned([("dataset", "download", "state", "licence"), *rows], "lrll")))
    return 0
