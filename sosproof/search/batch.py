"""Many claims at once, over several processes.

Workers are fresh interpreters, so a script needs no `__main__` guard. A certificate comes back as
text, and the kernel of the calling process checks it again.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

from sosproof.clock import deadline_after
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InputError, LimitExceeded
from sosproof.kernel.kinds import Inequality
from sosproof.kernel.no_proof import NoProof
from sosproof.kernel.statement import Statement
from sosproof.progress import track
from sosproof.search.no_proof import witness_of
from sosproof.search.prover import checked_options, decide, read_claim
from sosproof.search.result import Result

_START_UP = 0.4  # seconds: what this process can settle in that time is not worth a worker
_IDLE = 2  # seconds: a caller under `multiprocessing` cannot exit until its workers have
_DIED = "The process of the search crashed or ran out of memory. Next, try another solver."

type Reply = tuple[str, str | None]
"""A worker's reason, and the text of its certificate if it has one."""


def prove_many(
    problems: Iterable[Any],
    *,
    jobs: int | None = None,
    degree: int | None = None,
    solver: str | None = None,
    time_limit: float | None = 10,
) -> list[Result]:
    """`prove` for each problem, with the results in order.

    Args:
        problems: Each is a claim, or a pair of a claim and its hypotheses.
        jobs: The number of processes; by default, one for each core.
        degree: As for `prove`.
        solver: As for `prove`.
        time_limit: Seconds for each problem.

    Raises:
        InputError: Before any search, if a problem or an option cannot be used.
    """
    deadline_after(time_limit)
    solver = checked_options(degree, solver)
    if jobs is not None and (isinstance(jobs, bool) or not isinstance(jobs, Integral) or jobs < 1):
        raise InputError(f"jobs must be a positive whole number, or None, not {jobs!r}")
    if isinstance(problems, str) or not isinstance(problems, Iterable):
        raise InputError("problems must be a list of claims, or of (claim, assume) pairs")
    statements = [_read(n, problem) for n, problem in enumerate(problems, 1)]
    results = _results(statements, jobs, degree, solver, time_limit)
    return list(track(results, "proving", len(statements)))


def _read(number: int, problem: Any) -> Statement:
    if isinstance(problem, Statement):
        return problem
    try:
        if not isinstance(problem, tuple | list):
            return read_claim(problem)
        if len(problem) != 2:
            raise InputError("expected a claim, or a (claim, assume) pair")
        return read_claim(*problem)
    except InputError as error:
        raise type(error)(f"problem {number}: {error}") from None


def _results(
    statements: Sequence[Statement],
    jobs: int | None,
    degree: int | None,
    solver: str | None,
    time_limit: float | None,
) -> Iterator[Result]:
    from joblib import cpu_count

    workers, patience = jobs or cpu_count(), deadline_after(_START_UP if jobs is None else 0)
    for done, statement in enumerate(statements):
        deadline = deadline_after(time_limit)
        if workers == 1 or done + 1 == len(statements):
            yield decide(statement, degree, solver, deadline)
            continue
        if time.monotonic() < patience:
            result = decide(statement, degree, solver, min(deadline, patience))
            if result.status != "undecided" or time.monotonic() < patience:
                yield result
                continue
        job = partial(_work, degree=degree, solver=solver, time_limit=time_limit)
        yield from _pooled(job, statements[done:], workers)
        return


def _pooled(
    job: Callable[[Statement], Reply], statements: Sequence[Statement], workers: int
) -> Iterator[Result]:
    """A worker that dies takes the pool with it. The next problem is then tried alone, so that
    only the one at fault is lost."""
    from joblib import Parallel, delayed

    done, alone = 0, False
    while rest := statements[done : done + 1 if alone else None]:
        # With one job joblib would stay in this process. On any error it ends the workers.
        count = max(2, min(workers, len(rest)))
        pool = Parallel(
            count, "loky", return_as="generator", batch_size=1, idle_worker_timeout=_IDLE
        )
        try:
            with closing(pool(map(delayed(job), rest))) as replies:
                for statement, reply in zip(rest, replies, strict=True):
                    done += 1
                    yield _received(statement, *reply)
            alone = False
        except BrokenExecutor:
            if alone:
                done += 1
                yield Result(rest[0], _DIED)
            alone = not alone


def _work(
    statement: Statement, degree: int | None, solver: str | None, time_limit: float | None
) -> Reply:
    result = decide(statement, degree, solver, deadline_after(time_limit))
    witness = result.pseudo_expectation
    certificate = result.certificate or result.refutation or (witness and witness.certificate)
    try:
        return result.reason, certificate.dumps() if certificate else None
    except LimitExceeded as error:
        return f"A certificate was found, but it is too large to send: {error}. Use jobs=1.", None


def _received(statement: Statement, reason: str, text: str | None) -> Result:
    if text is None:
        return Result(statement, reason)
    content = replace(Certificate.loads(text).content, statement=statement)  # type: ignore[type-var]
    certificate = Certificate.checked(content)
    if isinstance(content, Inequality):
        return Result(statement, reason, certificate)
    if isinstance(content, NoProof):
        return Result(statement, reason, pseudo_expectation=witness_of(certificate))
    return Result(statement, reason, refutation=certificate)
