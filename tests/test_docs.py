"""The Python examples of the README and the manual run, top to bottom, one namespace a page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
TEXTS = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


@pytest.mark.parametrize(
    "page", sorted(page for page, text in TEXTS.items() if BLOCK.search(text)), ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for block in BLOCK.finditer(TEXTS[page]):
        padding = "\n" * TEXTS[page].count("\n", 0, block.start(1))
        exec(compile(padding + block[1], str(page), "exec"), namespace)
