"""The `sosproof` command. Each command imports its own libraries, and only when it runs."""

from sosproof.cli.run import main

__all__ = ["main"]
