"""The collections that come with the package: one module for each benchmark."""
