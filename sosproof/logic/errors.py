"""How a script fails. Each error names the line of the script that caused it."""

import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sosproof.kernel.errors import InputError, InvalidCertificate

_PACKAGE = Path(__file__).parent


class ProofError(InvalidCertificate):
    """A step that does not follow from the facts that it lists.

    Attributes:
        path: The script's file.
        line: The line of the step.
        counterexample: Exact values at which the listed facts hold and the step fails, if known.
    """

    def __init__(self, reason: str, counterexample: Mapping[str, Any] | None = None) -> None:
        self.path, self.line = next(
            (frame.f_code.co_filename, line)
            for frame, line in traceback.walk_stack(None)
            if not Path(frame.f_code.co_filename).is_relative_to(_PACKAGE)
        )
        self.reason, self.counterexample = reason, counterexample
        super().__init__(reason)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.reason}"


class ScriptError(ProofError, InputError):
    """Something that a script cannot say, such as the square root of a program variable."""
