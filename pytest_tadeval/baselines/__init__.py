"""The stored record of a check, its file formats, and the files on disk."""
