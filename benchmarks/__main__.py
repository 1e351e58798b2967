"""Run benchmarks one at a time, each in a process of its own, and print them as Markdown."""

import argparse
import multiprocessing
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Options, Row, peak_megabytes


def areas() -> list[str]:
    """The modules of this folder that define `run`."""
    folder = Path(__file__).parent
    names = (module.name for module in pkgutil.iter_modules([str(folder)]) if not module.ispkg)
    return [name for name in names if "\ndef run(options" in (folder / f"{name}.py").read_text()]


def line(row: Row) -> str:
    """A row of the table."""

    def amount(value: float | None) -> str:
        if value is None:
            return ""
        return f"{value:,.0f} {row.unit}" if abs(value) >= 1000 else f"{value:.3g} {row.unit}"

    ratio = f"{row.peer / row.ours:.2f}" if row.peer and row.ours else ""
    cells = (row.case, amount(row.ours), row.peer_name, amount(row.peer), ratio, row.note)
    return "| " + " | ".join(cell.strip().replace("|", "\\|") for cell in cells) + " |"


def report(area: str, options: Options) -> None:
    """Print one area's table as its rows arrive."""
    print(f"\n## {area}\n\n| Case | sosproof | Peer | Peer's figure | Ratio | Note |")
    print("|---" * 6 + "|", flush=True)
    for row in import_module(f"benchmarks.{area}").run(options):
        print(line(row), flush=True)
    print(
        f"\nPeak memory of the whole run, peers included: {peak_megabytes():,.0f} MB.", flush=True
    )


def main() -> int:
    """Returns 1 if any area failed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("area", nargs="*", help=f"any of {', '.join(areas())}; default: all")
    parser.add_argument("--data", type=Path, help="the folder of outside data sets")
    parser.add_argument("--full", action="store_true", help="also run the slow rows")
    parser.add_argument("--seed", type=int, default=0, help="added to every seed")
    arguments = parser.parse_args()
    if unknown := set(arguments.area) - set(areas()):
        parser.error(f"there is no area {min(unknown)}")
    options = Options(arguments.data, arguments.full, arguments.seed)
    failed = False
    for area in arguments.area or areas():
        process = multiprocessing.get_context("fork").Process(target=report, args=(area, options))
        process.start()
        process.join()
        failed |= process.exitcode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
