"""Baselines written by hand, and a repository to commit them to."""

import subprocess

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import DatasetRecord, Record, Tolerances
from pytest_tadeval.baselines.store import file_name


def record(auroc=0.9, *, detector="Trees", data="abc", warmup=0, more=None, **fields):
    metrics = {"auroc": auroc, **(more or {})}
    values = {name: it if isinstance(it, tuple) else (it,) for name, it in metrics.items()}
    part = DatasetRecord(data=data, protocol={"warmup": warmup}, alerts="top 1%", metrics=values)
    seeding = "seeded" if isinstance(auroc, tuple) else "deterministic"
    fields = {"datasets": {"pump": part}, "tolerance": Tolerances(), **fields}
    return Record(detector=detector, seeding=seeding, first_seed=0, **fields)


class Stored:
    """The baselines of a module, which `write` replaces as a whole."""

    def __init__(self, git, folder="."):
        self.git, self.root = git, git.folder / folder

    def write(self, module="test_it", **tests):
        folder = self.root / "tad_baselines" / module
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.iterdir():
            path.unlink()
        for test, stored in tests.items():
            (folder / file_name(test)).write_bytes(formats.render({test: {"pump": stored}}))

    def commit(self, subject="Change", **tests):
        """Return the commit's short id."""
        if tests:
            self.write(**tests)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", subject)
        return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=self.root, text=True)[:7]
