"""The table of results as terminal lines, Markdown, CSV and JSON."""
