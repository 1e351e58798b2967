"""The sparse SDPA format, which nearly every SDP solver reads."""

import os

import numpy as np
from scipy import sparse

from sosproof.kernel.files import write_atomically
from sosproof.solvers.sdp import SDP, triangle


def sdpa_text(sdp: SDP) -> str:
    """The problem as SDPA's "maximise ⟨F₀, Y⟩ subject to ⟨Fᵢ, Y⟩ = bᵢ and Y ⪰ 0".

    F₀ is −c, so the file's optimal value is minus ours. The PSD blocks come first. A last,
    diagonal block holds the free scalars' positive parts, the non-negative scalars, and the free
    scalars' negative parts.
    """
    cone = sdp.cone
    scalars = cone.starts[0]
    sides = [*cone.psd, -(scalars + cone.free)] if scalars else list(cone.psd)
    matrices = sparse.vstack([sparse.csr_array(-sdp.c[None, :]), sdp.A], format="csr")
    matrices = matrices @ sparse.diags_array(1 / cone.multiplicity)
    entries = sparse.hstack([matrices, -matrices[:, : cone.free]], format="csr").tocoo()
    entries.sum_duplicates()
    entries.eliminate_zeros()
    diagonal = [f"{len(sides)} {i} {i}" for i in range(1, scalars + cone.free + 1)]
    places = diagonal[:scalars]
    for block, side in enumerate(cone.psd, start=1):
        places += [f"{block} {i + 1} {j + 1}" for i, j in np.transpose(triangle(side)).tolist()]
    places += diagonal[scalars:]
    lines = [str(len(sdp.b)), str(len(sides)), " ".join(map(str, sides))]
    lines.append(" ".join(repr(float(value)) for value in sdp.b))
    triples = zip(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True)
    lines += [f"{matrix} {places[column]} {value!r}" for matrix, column, value in triples]
    return "\n".join(lines) + "\n"


def write_sdpa(sdp: SDP, path: str | os.PathLike[str]) -> None:
    """Write `sdpa_text(sdp)` to a file, by custom one whose name ends in .dat-s."""
    write_atomically(path, sdpa_text(sdp))
