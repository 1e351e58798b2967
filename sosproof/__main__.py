"""`python -m sosproof`."""

from sosproof.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
