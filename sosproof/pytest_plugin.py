"""The pytest plugin: proof scripts and certificate files become tests.

Every pytest run loads this file, so it imports the rest of sosproof only for a file that matches.
"""

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

_SUFFIX = ".cert.json"
_DEFAULT_FILES = ["proofs/*.py", "proofs/*.json", f"*{_SUFFIX}"]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("sosproof").addoption(
        "--sosproof-refresh",
        action="store_true",
        help="prove again, and rewrite the stored certificates of the selected tests",
    )
    parser.addini(
        "sosproof_files",
        "patterns for the proof scripts and certificate files to collect",
        type="args",
        default=_DEFAULT_FILES,
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("sosproof_refresh"):
        from sosproof import testing

        before, testing.refreshing = testing.refreshing, True
        config.add_cleanup(lambda: setattr(testing, "refreshing", before))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix not in (".py", ".json") or not _wanted(file_path, parent.session):
        return None
    named = parent.session.isinitpath(file_path)
    if file_path.suffix == ".py":
        script = not named and _is_script(file_path, parent.config)
        return ScriptFile.from_parent(parent, path=file_path) if script else None
    with file_path.open("rb") as file:
        if not file_path.name.endswith(_SUFFIX) and b"sosproof" not in file.read(256):
            return None
    from sosproof.logic import stored

    source = stored.script_path(file_path)
    if (
        not named
        and source
        and _wanted(source, parent.session)
        and _is_script(source, parent.config)
    ):
        return None  # the script's own test checks its certificate
    wanted = stored.is_certificate(file_path)
    return CertificateFile.from_parent(parent, path=file_path) if wanted else None


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> Any:
    """pytest takes any Python file on the command line for a test module, even a proof script."""
    if parent.session.isinitpath(module_path) and _is_script(module_path, parent.config):
        return ScriptFile.from_parent(parent, path=module_path)
    return None


def _wanted(path: Path, session: pytest.Session) -> bool:
    """Whether the file is named on the command line, or matches a pattern inside the project."""
    above = session.config.rootpath.parent
    inside = path.relative_to(above) if path.is_relative_to(above) else Path(*path.parts[-2:])
    patterns = session.config.getini("sosproof_files")
    return session.isinitpath(path) or any(
        fnmatch(f"/{inside.as_posix()}", f"*/{pattern}") for pattern in patterns
    )


def _is_script(path: Path, config: pytest.Config) -> bool:
    tests = ["conftest.py", *config.getini("python_files")]
    if any(map(path.match, tests)):
        return False
    source, certificate = path.read_bytes(), path.with_name(path.stem + _SUFFIX)
    if not (b"sosproof" in source or b".theorem(" in source or certificate.exists()):
        return False
    from sosproof.logic import stored

    return stored.is_script(path)


class ScriptFile(pytest.File):
    """A proof script. It runs when its test does, not when it is collected."""

    def collect(self) -> Iterator[pytest.Item]:
        yield ScriptItem.from_parent(self, name="script")


class CertificateFile(pytest.File):
    """A certificate with no script."""

    def collect(self) -> Iterator[pytest.Item]:
        yield CertificateItem.from_parent(self, name="certificate")


class _Item(pytest.Item):
    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        from sosproof.kernel.errors import InputError, InvalidCertificate

        if excinfo.errisinstance((AssertionError, InvalidCertificate, InputError)) and str(
            excinfo.value
        ):
            return str(excinfo.value)
        excinfo.traceback = excinfo.traceback.cut(path=self.path)
        return excinfo.getrepr(style="short")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name


class ScriptItem(_Item):
    """The script runs, and its stored certificate is valid and shows the same theorems."""

    def runtest(self) -> None:
        from sosproof.testing import assert_script

        assert_script(self.path)


class CertificateItem(_Item):
    """The kernel accepts the certificate."""

    def runtest(self) -> None:
        from sosproof.logic.stored import replay

        (found,) = replay(self.path)
        if found.needs_data:
            pytest.skip("the certificate is about data: test it with assert_certificate(data=...)")
        if not found.ok:
            raise AssertionError(f"{found.path} is {found.status}: {found.reason}")
