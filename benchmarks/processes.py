"""Running a whole process, for its times and its peak memory. It needs a POSIX system."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts at its parent's, so the parent is this bare interpreter.
_LAUNCHER = """
import json, os, resource, signal, sys, time
limits, interrupt, *command = json.loads(sys.argv[1])
for name, value in limits.items():
    resource.setrlimit(getattr(resource, name), (value, value))
start = time.perf_counter()
child = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=[signal.SIGINT])
try:
    if interrupt:
        time.sleep(interrupt)
        start = time.perf_counter()
        os.killpg(child, signal.SIGINT)
    _, status, usage = os.wait4(child, 0)
except KeyboardInterrupt:
    os.killpg(child, signal.SIGINT)
    raise
seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print("\\n" + json.dumps([os.waitstatus_to_exitcode(status), seconds, cpu, megabytes]))
"""


@dataclass(frozen=True)
class Finished:
    """A process that has ended. `cpu` counts all its threads, and `output` has both streams."""

    code: int
    seconds: float
    cpu: float
    megabytes: float
    output: str


def measure(
    command: Sequence[str],
    folder: Path,
    *,
    environment: Mapping[str, str] | None = None,
    limits: Mapping[str, int] | None = None,
    interrupt: float | None = None,
) -> Finished:
    """Run a command in a folder, under limits such as `{"RLIMIT_CPU": 60}`.

    With `interrupt`, it gets Ctrl-C after that many seconds, and `seconds` counts from then.
    """
    request = json.dumps([limits or {}, interrupt, *command])
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, request],
        cwd=folder,
        env={**os.environ, **(environment or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=True,
    )
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    return Finished(*json.loads(figures), output)
