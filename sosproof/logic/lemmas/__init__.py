"""The lemma library. A lemma proposes a proof for the terms that it is given; the kernel checks it.

A lemma with conditions takes `by`: the facts from which they follow.
"""

from sosproof.logic.lemmas.booleans import (
    boolean_and,
    boolean_bounds,
    boolean_not,
    boolean_or,
    boolean_power,
    union_bound,
)
from sosproof.logic.lemmas.cauchy import (
    cauchy_schwarz,
    holder,
    inner_cauchy_schwarz,
    inner_holder,
    small_set,
)
from sosproof.logic.lemmas.hypercontractivity import (
    hypercontractive_image,
    hypercontractive_subset,
    trimming,
    trimming_step,
)
from sosproof.logic.lemmas.means import (
    am_gm,
    jensen,
    minkowski,
    tangent,
    triangle,
    weighted_triangle,
    young,
)
from sosproof.logic.lemmas.roots import cancel, monotone, root, scaled_square_root, square_root

__all__ = [
    "am_gm",
    "boolean_and",
    "boolean_bounds",
    "boolean_not",
    "boolean_or",
    "boolean_power",
    "cancel",
    "cauchy_schwarz",
    "holder",
    "hypercontractive_image",
    "hypercontractive_subset",
    "inner_cauchy_schwarz",
    "inner_holder",
    "jensen",
    "minkowski",
    "monotone",
    "root",
    "scaled_square_root",
    "small_set",
    "square_root",
    "tangent",
    "triangle",
    "trimming",
    "trimming_step",
    "union_bound",
    "weighted_triangle",
    "young",
]
