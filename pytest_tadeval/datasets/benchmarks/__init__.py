"""One module for each collection that comes with the package."""
