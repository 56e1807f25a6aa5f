"""One table of results, and its views: terminal, Markdown, CSV, JSON and HTML."""
