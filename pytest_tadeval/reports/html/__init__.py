"""The table as one page that works offline, with a plot for each ordered check."""

from pytest_tadeval.reports.html.drawings import plots
from pytest_tadeval.reports.html.page import render

__all__ = ["plots", "render"]
