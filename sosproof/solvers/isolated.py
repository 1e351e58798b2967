"""A solver in a process of its own, which the clock or Ctrl-C can end at any moment.

Compiled solvers look up only between iterations, and one iteration of a large problem can take
minutes or all the memory. Arrays travel in NumPy's format, so nothing is unpickled.
"""

import io
import math
import os
import subprocess
import sys
import threading
import time
from typing import Any

import numpy as np
from scipy import sparse

from sosproof.solvers.sdp import SDP, Answer, Cone


def solve_isolated(sdp: SDP, name: str, deadline: float, tolerance: float) -> Answer:
    """Run the named solver in a child process, and end it at the deadline."""
    rows, cone = sdp.A.tocsr(), sdp.cone
    seconds = deadline - time.monotonic()
    request = _packed(
        cone=[cone.free, cone.nonneg, *cone.psd],
        data=rows.data,
        indices=rows.indices,
        indptr=rows.indptr,
        b=sdp.b,
        c=sdp.c,
        name=name,
        seconds=seconds,
        tolerance=tolerance,
        parent=os.getpid(),
    )
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=request,
            capture_output=True,
            timeout=seconds if math.isfinite(seconds) else None,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
    except subprocess.TimeoutExpired:
        return Answer(sdp, "time_limit", solver=name)
    if child.returncode:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        detail = f"the solver's process ended with code {child.returncode}. {last_words}"
        return Answer(sdp, "failed", solver=name, detail=detail.strip())
    reply = np.load(io.BytesIO(child.stdout))
    status, iterations, detail = (reply[key].item() for key in ("status", "iterations", "detail"))
    return Answer(sdp, status, reply.get("x"), reply.get("y"), name, iterations, detail)


def _packed(**arrays: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **{key: value for key, value in arrays.items() if value is not None})
    return buffer.getvalue()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _serve() -> None:
    from sosproof.solvers.backends import run

    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a solver prints stays out of the reply
    request = np.load(io.BytesIO(sys.stdin.buffer.read()))
    if os.getppid() == request["parent"]:  # a launcher may stand between the two
        threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    free, nonneg, *psd = request["cone"].tolist()
    b, c = request["b"], request["c"]
    rows = (request["data"], request["indices"], request["indptr"])
    sdp = SDP(Cone(free, nonneg, tuple(psd)), sparse.csr_array(rows, (len(b), len(c))), b, c)
    deadline = time.monotonic() + request["seconds"].item()
    answer = run(sdp, request["name"].item(), deadline, request["tolerance"].item())
    fields = ("status", "x", "y", "iterations", "detail")
    with channel:
        channel.write(_packed(**{field: getattr(answer, field) for field in fields}))


if __name__ == "__main__":
    _serve()
