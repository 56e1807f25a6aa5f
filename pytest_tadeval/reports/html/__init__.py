"""The table as one page that works offline, with plots for each check."""
