"""The adapters, with one file for each library."""
