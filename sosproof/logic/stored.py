"""Certificates stored beside their scripts: NAME.py keeps NAME.cert.json.

`replay` checks them with no solver, and never runs a script. It reads a script's source only to
compare its digest with the one in the certificate's notes.
"""

from __future__ import annotations

import ast
import errno
import hashlib
import json
import os
import runpy
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sosproof.kernel.certificate import FORMAT, Certificate
from sosproof.kernel.errors import InputError, InvalidCertificate, UnreadableCertificate
from sosproof.kernel.verified import Verified

if TYPE_CHECKING:
    from sosproof.logic.script import Script

SUFFIX = ".cert.json"
REFRESH = "run `pytest --sosproof-refresh`"
_NOT_SCRIPTS = ("_", "test_", "conftest.")
Status = Literal["valid", "stale", "missing", "invalid", "unreadable"]


@dataclass(frozen=True)
class Replayed:
    """The verdict on one stored certificate.

    Attributes:
        path: The certificate's file.
        script: The script beside it, if there is one.
        status: "valid"; "stale" if it is valid but its script has changed; "missing" if a script
            has none; "invalid" if the kernel rejects it; "unreadable" if there is no verdict.
        reason: What is wrong.
        verified: What the kernel accepted.
    """

    path: Path
    script: Path | None
    status: Status
    reason: str = ""
    verified: Verified | None = None

    @property
    def ok(self) -> bool:
        """Whether nothing is wrong."""
        return self.status == "valid"

    @property
    def needs_data(self) -> bool:
        """Whether there is no verdict because the certificate is about data that were not given."""
        return self.status == "unreadable" and self.reason.startswith(
            "the certificate is about data"
        )

    @property
    def theorems(self) -> tuple[Verified, ...]:
        """Each statement that the kernel accepted."""
        return () if self.verified is None else self.verified.parts or (self.verified,)

    def __str__(self) -> str:
        head = f"{self.path}: {self.status}" + (f": {self.reason}" if self.reason else "")
        lines = (line for theorem in self.theorems for line in str(theorem).splitlines())
        return "\n  ".join([head, *lines])


def certificate_path(script: Path) -> Path:
    """Where a script's certificate is stored."""
    return script.with_name(script.stem + SUFFIX)


def script_path(certificate: Path) -> Path | None:
    """The script beside a certificate, if there is one."""
    script = certificate.with_name(certificate.name.removesuffix(SUFFIX) + ".py")
    return script if certificate.name.endswith(SUFFIX) and script.is_file() else None


def is_script(path: Path) -> bool:
    """Whether a Python file has a stored certificate, or makes a `Script` or a theorem when run.

    A name that begins with _ marks a module that scripts import, and tests are not scripts.
    """
    if (stored := certificate_path(path)).is_file() and is_certificate(stored):
        return True
    source = path.read_bytes()
    if path.name.startswith(_NOT_SCRIPTS) or path.stem.endswith("_test"):
        return False
    if b"Script(" not in source and b".theorem(" not in source:
        return False
    try:
        trees = [*_with_imports(path)]
    except InputError:
        return b"sosproof" in source  # a broken script is reported, not skipped
    modules = (module.partition(".")[0] for tree in trees for module in _imports(tree))
    functions = [line for line in trees[0].body if isinstance(line, ast.FunctionDef | ast.ClassDef)]
    makers = {"Script", "theorem", *(f.name for f in functions if "Script" in _called(f))}
    top = (line for line in trees[0].body if line not in functions)
    return "sosproof" in modules and any(makers & _called(line) for line in top)


def _called(node: ast.AST) -> set[str]:
    """The names of the functions and methods that are called."""
    calls = (call for call in ast.walk(node) if isinstance(call, ast.Call))
    return {ast.unparse(call.func).rpartition(".")[2] for call in calls}


def is_certificate(path: Path) -> bool:
    """Whether a JSON file begins as a certificate, or is named as one and is no other JSON."""
    with path.open("rb") as file:
        if FORMAT.encode() in file.read(256):
            return True
    if not path.name.endswith(SUFFIX):
        return False
    try:
        content = json.loads(path.read_bytes())
    except ValueError, RecursionError:
        return True  # a damaged certificate is reported, not skipped
    return isinstance(content, dict) and content.get("format") == FORMAT


def digest(script: Path) -> str:
    """SHA-256 of the syntax of a script, and of the modules in its folder that it imports.

    Comments, layout and the version of Python do not change it.
    """
    syntax = "".join(ascii(_syntax(tree)) for tree in _with_imports(script))
    return hashlib.sha256(syntax.encode()).hexdigest()


def _with_imports(script: Path) -> Iterator[ast.Module]:
    """The script, and then each module in its folder that it imports, directly or not."""
    files = [script]
    for file in files:
        yield (tree := _parse(file))
        for module in _imports(tree):
            stem = script.parent.joinpath(*module.split("."))
            found = (p for p in (Path(f"{stem}.py"), stem / "__init__.py") if p.is_file())
            if module.partition(".")[0] != "sosproof":
                files += [path for path in found if path not in files]


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid Python: {error}") from None


def _syntax(tree: ast.AST) -> list[object]:
    """Each node with its plain values and its count of children, field by field, breadth first."""
    return [
        (type(node).__name__, name, _flat(value))
        for node in ast.walk(tree)
        for name, value in [("", 0), *ast.iter_fields(node)]
        if value != [] and value is not None
    ]


def _flat(value: object) -> object:
    if isinstance(value, list):
        return [*map(_flat, value)]
    return ... if isinstance(value, ast.AST) else value


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def replay(path: str | os.PathLike[str], data: Any = None) -> list[Replayed]:
    """Check a certificate, a script's stored certificate, or all of those under a folder.

    `data` go to the certificates that are about data.
    """
    root = Path(path)
    if not root.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    if root.suffix == ".py" and root.is_file() and not is_script(root):
        raise InputError(
            f"{root} is not a proof script: it makes no Script, or its name begins with _ or test_"
        )
    files = _files(root) if root.is_dir() else [root]
    stored = {certificate_path(file) if file.suffix == ".py" else file for file in files}
    if not stored:
        raise InputError(f"{root} holds no certificate and no proof script")
    return [_replay(file, data) for file in sorted(stored)]


def _files(root: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(root):
        if "pyvenv.cfg" in names:
            below[:] = names = []
        below[:] = [name for name in below if not name.startswith(".")]
        for file in (Path(folder, name) for name in names if not name.startswith(".")):
            test = {".py": is_script, ".json": is_certificate}.get(file.suffix)
            if test and file.is_file() and test(file):
                yield file


def _replay(path: Path, data: Any) -> Replayed:
    script = script_path(path)
    if script and not path.exists():
        return Replayed(path, script, "missing", f"{script.name} has no certificate: {REFRESH}")
    try:
        certificate = Certificate.load(path)
        verified = _check(certificate, data)
    except (UnreadableCertificate, OSError) as error:
        return Replayed(path, script, "unreadable", str(error))
    except InvalidCertificate as error:
        return Replayed(path, script, "invalid", str(error))
    try:
        if script and certificate.notes.get("script_digest") != digest(script):
            raise InputError(f"{script.name} no longer matches its certificate: {REFRESH}")
    except InputError as error:
        return Replayed(path, script, "stale", str(error), verified)
    return Replayed(path, script, "valid", "", verified)


def _check(certificate: Certificate, data: Any) -> Verified:
    try:
        return certificate.check()
    except UnreadableCertificate:
        if data is None:
            raise
    return certificate.check(data)


def run_script(path: str | os.PathLike[str]) -> Script:
    """Run a Python file, with its folder on the import path, and return its one `Script`."""
    from sosproof.logic.script import Script

    folder, loaded = Path(path).resolve().parent, set(sys.modules)
    sys.path.insert(0, os.fspath(folder))
    try:
        names = runpy.run_path(os.fspath(path))
    finally:
        sys.path.remove(os.fspath(folder))
        # A module beside the script may hold a Script, which the next run must not inherit.
        for name in sys.modules.keys() - loaded:
            if Path(getattr(sys.modules[name], "__file__", None) or "").parent == folder:
                del sys.modules[name]
    scripts = {value for value in names.values() if isinstance(value, Script)}
    if len(scripts) != 1:
        raise InputError(f"{path} must define one Script at its top level, not {len(scripts)}")
    if not (script := scripts.pop()).theorems:
        raise InputError(
            f"{path} states no theorem: end it with S.theorem(name, claim). If it only holds "
            f"declarations for other scripts, name it _{Path(path).name}"
        )
    return script


def refresh(path: str | os.PathLike[str]) -> Script:
    """Run a script, and store its certificate beside it."""
    source, script = digest(Path(path)), run_script(path)
    certificate = script.certificate.with_notes(script_digest=source)
    Certificate.loads(certificate.dumps()).check()  # a stored file is checked under a work limit
    certificate.save(certificate_path(Path(path)))
    return script
