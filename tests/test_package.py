"""The public names load lazily, and type checkers see the same ones."""

import ast
import subprocess
import sys
from pathlib import Path

import sosproof


def test_type_checkers_see_each_public_name_at_its_home():
    tree = ast.parse(Path(sosproof.__file__).read_text("utf-8"))
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    typed = {alias.asname: node.module for node in imports for alias in node.names if alias.asname}
    assert typed == {name: f"sosproof.{home}" for name, home in sosproof._HOMES.items()}
    assert all(getattr(sosproof, name).__name__ == name for name in sosproof.__all__)


def test_importing_the_package_loads_nothing_else():
    code = "import sys, sosproof; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not [m for m in done.stdout.split() if m.startswith(("sosproof.", "flint", "numpy"))]
