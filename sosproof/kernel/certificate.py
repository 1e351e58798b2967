"""The certificate: its file, and the one call that checks it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from sosproof.kernel import limits
from sosproof.kernel.codec import Reader, Writer
from sosproof.kernel.errors import (
    InputError,
    InvalidCertificate,
    LimitExceeded,
    UnreadableCertificate,
    require,
)
from sosproof.kernel.files import write_atomically
from sosproof.kernel.registry import KINDS, registered
from sosproof.kernel.verified import Content, Given, Verified

if TYPE_CHECKING:
    from sosproof.kernel.data import Runner

FORMAT = "sosproof-certificate"
VERSION = 1
_KEYS = ("format", "version", "notes", "content", "steps", "polynomials")


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """A statement with the evidence for it.

    Attributes:
        content: The statement and its evidence.
        notes: Free text, such as column names. No verdict depends on it.
    """

    content: Content
    notes: Mapping[str, str] = field(default_factory=dict)
    _work: int | None = None
    _verified: Verified | None = None

    @staticmethod
    def checked(content: Content, data: Any = None) -> Certificate:
        """A certificate that the kernel has just accepted. This is how a search finishes."""
        return Certificate(content, _verified=Certificate(content).check(data))

    def check(self, data: Any = None, runner: Runner | None = None) -> Verified:
        """Run the kernel, and return what it accepted or raise `InvalidCertificate`."""
        given, kind = Given(data, runner), self.kind
        try:
            with limits.budget(self._work):
                verified = self.content.check(given)
                if self._work is not None:
                    str(verified)  # printing a file's statement is part of its work
        except LimitExceeded as error:
            raise UnreadableCertificate(f"cannot check the certificate: {error}") from None
        require(data is None or given.used, f"the certificate is of kind {kind}, not about data")
        return verified

    @property
    def kind(self) -> str:
        """The kind's name, such as "inequality"."""
        return registered(self.content, KINDS)

    @property
    def verified(self) -> Verified:
        """What the kernel accepted when the certificate was made. A loaded one is checked now."""
        return self._verified or self.check()

    @property
    def degree(self) -> float | None:
        """The SoS degree that the kernel derived."""
        return self.verified.degree

    def with_notes(self, **notes: str) -> Certificate:
        """The same certificate with further notes."""
        return replace(self, notes={**self.notes, **notes})

    def dumps(self) -> str:
        """The file's text. The same certificate always gives the same text."""
        writer = Writer()
        notes = {key: str(self.notes[key]) for key in sorted(self.notes)}
        content = writer.write(self.content, Content)
        values = (FORMAT, VERSION, notes, content, writer.steps, writer.polynomials)
        lines = []
        for key, value in zip(_KEYS, values, strict=True):
            table = isinstance(value, list) and ",\n".join(map(_compact, value))
            lines.append(f'"{key}":' + (f"[\n{table}\n]" if table else _compact(value)))
        text = "{\n" + ",\n".join(lines) + "\n}\n"
        _require_size(text.encode())
        return text

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file, whole or not at all."""
        write_atomically(path, self.dumps())

    @staticmethod
    def loads(text: str | bytes) -> Certificate:
        """Read a file's text. This checks its form, not its proof."""
        with _readable():
            raw = text.encode() if isinstance(text, str) else text
            _require_size(raw)
            document = json.loads(raw.decode("utf-8-sig"), object_pairs_hook=_unique)
            if not isinstance(document, dict) or document.get("format") != FORMAT:
                raise InputError("it is not a sosproof certificate")
            if type(version := document.get("version")) is not int or version != VERSION:
                raise InputError(
                    f"it has format version {version!r:.20}; this release reads {VERSION}"
                )
            if {*document} != {*_KEYS}:
                raise InputError(f"its fields must be {', '.join(_KEYS)}")
            work = limits.BASE_WORK + limits.WORK_PER_BYTE * len(raw)
            with limits.budget(work):
                reader = Reader(document["polynomials"], document["steps"])
                content = reader.read(document["content"], Content)
            notes = document["notes"]
            if type(notes) is not dict or any(type(note) is not str for note in notes.values()):
                raise InputError("its notes must map text to text")
            return Certificate(content, notes, work)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Certificate:
        """Read a file. This checks its form, not its proof."""
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size or limits.FILE_BYTES  # a pipe has no size
            return Certificate.loads(file.read(min(size, limits.FILE_BYTES) + 1))

    def __str__(self) -> str:
        return repr(self) if self._verified is None else str(self._verified)

    def __repr__(self) -> str:
        return f"<{'checked' if self._verified else 'unchecked'} certificate of kind {self.kind}>"


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _require_size(raw: bytes) -> None:
    limits.within(len(raw), limits.FILE_BYTES, "the file's size in bytes")
    values = sum(raw.count(mark) for mark in b",[{")
    limits.within(values, limits.FILE_VALUES, "the count of values in the file")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) != len(pairs):
        raise InputError("an object has one key twice")
    return found


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        reason = f"it is truncated, or is not JSON ({error})"
    except RecursionError:
        reason = "its nesting is past the limit"
    except (ValueError, OverflowError, InvalidCertificate) as error:
        reason = str(error)
    else:
        return
    raise UnreadableCertificate(f"cannot read the certificate: {reason}")
