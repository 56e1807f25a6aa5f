"""The table as one page that works offline, with plots for each check."""

from pytest_tadeval.reports.html.drawings import plots
from pytest_tadeval.reports.html.report import render

__all__ = ["plots", "render"]
