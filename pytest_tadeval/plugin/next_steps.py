"""The commands that end a failed run: one to look closer, and one to accept what failed."""

import os
import re
import shlex
import sys
from collections.abc import Collection, Sequence
from importlib.util import find_spec
from pathlib import Path

import pytest

from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.verdict.result import Outcome, Result

# With its label, a command of this length fits 80 columns.
_LONGEST = 71
_UPDATE = "--tad-update"
_KEPT = ("--tad-exact", "--tad-all-seeds", "--tad-offline")


def next_steps(
    config: pytest.Config,
    results: Sequence[Result],
    *,
    may_widen: bool,
    unseen: Collection[str],
    has_orphans: bool,
) -> dict[str, str]:
    """Return each command under its label.

    A command names the failed tests. If that makes it too long, it names their functions or
    modules, and picks the failed tests with --lf. `may_widen` says whether that is safe for
    --tad-update, which must not store what nobody has seen fail. For the same reason, it is never
    given the tests in `unseen`, which stopped before some of their checks.

    If there are orphaned baselines, a new check may be a renamed one. The command that records it
    then takes the paths of this session, or it might not find the old baseline to compare with.
    """
    failed = [result for result in results if result.failed]
    commands = {}
    if looked_at := [result for result in failed if result.outcome is not Outcome.NEW]:
        can_plot = find_spec("plotly") and find_spec("jinja2")
        flag = "--tad-report=tad.html" if can_plot else "--tad-table"
        commands["Inspect"] = _command(config, looked_at, [flag], may_widen=True)
    # The results that this session has stored already need no command.
    waiting = [
        it for it in failed if it.accept_with and not config.stash[OPTIONS].policy.stores(it)
    ]
    if harmless := [result for result in waiting if _UPDATE not in result.accept_with]:
        commands["Record"] = (
            _line(config, _paths(config), _flags(harmless))
            if has_orphans
            else _command(config, harmless, _flags(harmless), may_widen=may_widen)
        )
    if drops := [it for it in waiting if _UPDATE in it.accept_with and it.test not in unseen]:
        commands["Accept"] = _command(config, drops, _flags(drops), may_widen=may_widen)
    return commands


def _flags(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(flag for result in results for flag in result.accept_with))


def _command(
    config: pytest.Config, results: Sequence[Result], flags: list[str], *, may_widen: bool
) -> str:
    ids = sorted({result.test.partition("::") for result in results})
    tests = [f"{from_invocation(config, config.rootpath / file)}::{name}" for file, _, name in ids]
    choices = [tests]
    if may_widen and len(tests) > 1 and config.pluginmanager.has_plugin("cacheprovider"):
        choices += [[*(it.partition(mark)[0] for it in tests), "--lf"] for mark in ("[", "::")]
    commands = [_line(config, targets, flags) for targets in choices]
    return next((it for it in commands if len(it) <= _LONGEST), min(commands, key=len))


def _paths(config: pytest.Config) -> list[str]:
    return config.args if config.args_source is config.ArgsSource.ARGS else []


def _line(config: pytest.Config, targets: list[str], flags: list[str]) -> str:
    # Started as a module, pytest can import from the current folder, and the tests may need that.
    start = "python -m pytest" if Path(sys.argv[0]).match("pytest/__main__.py") else "pytest"
    return " ".join([start, *map(quoted, [*dict.fromkeys(targets), *_settings(config), *flags])])


def from_invocation(config: pytest.Config, path: Path) -> str:
    """Spell a path from the folder where pytest was started, if it lies inside that folder."""
    path, folder = Path(os.path.normpath(path)), config.invocation_params.dir
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _settings(config: pytest.Config) -> list[str]:
    """Return the session's arguments that decide how its tests are imported, run and judged."""
    given = config.option
    words = [flag for flag in _KEPT if config.getoption(flag)]
    words += ["-c", given.inifilename] if given.inifilename else []
    words += [f"--rootdir={given.rootdir}"] * bool(given.rootdir)
    # The ini file often sets these, and then the command need not. -m may be typed as in -qm.
    typed = [re.sub("^-[qvxsl]+", "-", str(it)) for it in config.invocation_params.args]
    for flag, value in (("--import-mode", given.importmode), ("-m", given.markexpr)):
        words += [f"{flag}={value}"] * any(it.startswith(flag) for it in typed)
    overrides = [it for it in given.override_ini or () if it.startswith(("tad_", "pythonpath"))]
    return words + [word for override in overrides for word in ("-o", override)]


def quoted(word: str, windows: bool = os.name == "nt") -> str:
    """Quote a word for the shell, if it needs it.

    On Windows, double quotes work in both cmd and PowerShell. A word that either of them would
    expand inside double quotes gets PowerShell's single quotes.

    >>> print(quoted("t[a b]", windows=True), quoted("t[$it's]", windows=True))
    "t[a b]" 't[$it''s]'
    """
    if not windows:
        return shlex.quote(word)
    if set(word) & set('"%$`'):
        return "'{}'".format(word.replace("'", "''"))
    return word if shlex.quote(word) == word and not set(word) & set(",@") else f'"{word}"'
