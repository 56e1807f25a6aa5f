"""The commands that end a failed run: one to look closer, and one to accept what failed."""

import os
import shlex
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

import pytest

from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.verdict.result import Outcome, Result

# With its label, a command of this length fits 80 columns.
_LONGEST = 71
_UPDATE = "--tad-update"


def next_steps(
    config: pytest.Config, results: Sequence[Result], *, may_widen: bool
) -> dict[str, str]:
    """Return each command under its label.

    A command names the failed tests. If that makes it too long, it names their functions or
    modules. `may_widen` says whether that is safe for a command that writes. It is not safe if
    the session left out some checks, because the command would store what nobody has seen.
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
        commands["Record"] = _command(config, harmless, _flags(harmless), may_widen=may_widen)
    if drops := [result for result in waiting if _UPDATE in result.accept_with]:
        commands["Accept"] = _command(config, drops, _flags(drops), may_widen=may_widen)
    return commands


def _flags(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(flag for result in results for flag in result.accept_with))


def _command(
    config: pytest.Config, results: Sequence[Result], flags: list[str], *, may_widen: bool
) -> str:
    ids = sorted({result.test.partition("::") for result in results})
    tests = [f"{from_invocation(config, config.rootpath / file)}::{name}" for file, _, name in ids]
    choices: list[Iterable[str]] = [tests]
    if may_widen and len(tests) > 1:
        choices += [[test.partition(mark)[0] for test in tests] for mark in ("[", "::")]
        choices.append(config.option.file_or_dir)
    commands = [
        " ".join(["pytest", *map(quoted, [*dict.fromkeys(targets), *_settings(config), *flags])])
        for targets in choices
    ]
    return next((it for it in commands if len(it) <= _LONGEST), min(commands, key=len))


def from_invocation(config: pytest.Config, path: Path) -> str:
    """Spell a path from the folder where pytest was started, if it lies inside that folder."""
    path, folder = Path(os.path.normpath(path)), config.invocation_params.dir
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _settings(config: pytest.Config) -> list[str]:
    """Return the session's arguments that decide which baseline a check uses, and its verdict."""
    words = [flag for flag in ("--tad-exact", "--tad-all-seeds") if config.getoption(flag)]
    words += ["-c", config.option.inifilename] if config.option.inifilename else []
    overrides = [it for it in config.option.override_ini or () if it.startswith("tad_")]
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
