"""The verdict on time and memory. `check` measures them, and `compare` makes rows and notes."""
