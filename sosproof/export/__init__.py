"""Statements, certificates and proof scripts as text, LaTeX, Markdown and Lean 4."""

from sosproof.export.latex import to_latex
from sosproof.export.lean import to_lean
from sosproof.export.notebook import to_markdown
from sosproof.export.text import to_text

__all__ = ["to_latex", "to_lean", "to_markdown", "to_text"]
