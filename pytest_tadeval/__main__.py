"""`python -m pytest_tadeval`."""

from pytest_tadeval.commands import main

if __name__ == "__main__":
    raise SystemExit(main())
