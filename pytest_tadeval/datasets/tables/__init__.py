"""The user's own frames and files. Importing any module here imports pandas."""
