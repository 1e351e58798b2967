"""One module for each command. Its `run` takes the parsed options and returns a `Report`."""

from argparse import Namespace
from typing import Any


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """The options that the user set, so that the library's defaults hold for the others."""
    return {name: value for name in names if (value := getattr(args, name)) is not None}
