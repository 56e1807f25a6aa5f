"""One table of results, and its views: terminal, Markdown, CSV, JSON and HTML."""

from pytest_tadeval.reports.writing import ensure_writable, write_report

__all__ = ["ensure_writable", "write_report"]
