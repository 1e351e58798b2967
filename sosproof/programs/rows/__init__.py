"""Programs with a few shared variables and Boolean indicators on each row of the data.

`program` takes the formulas and `structure` splits them by rows into `forms`. `incumbent` finds a
point, `relaxation` builds the SDP in that point's `frame`, and `bounding` solves it. `rounding` and
`proof` turn the answer into kernel steps, `tree` branches, and `engine` runs it all.
"""

from sosproof.programs.rows.expressions import Expression
from sosproof.programs.rows.program import RowProgram
from sosproof.programs.rows.results import RowPseudoExpectation, RowSolution

__all__ = ["Expression", "RowProgram", "RowPseudoExpectation", "RowSolution"]
