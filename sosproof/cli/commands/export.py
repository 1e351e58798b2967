"""`sosproof export`."""

from argparse import Namespace
from pathlib import Path

from sosproof import export
from sosproof.cli.files import guard
from sosproof.cli.report import Report
from sosproof.cli.subjects import data_for
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.files import write_atomically

_WRITERS = {"text": export.to_text, "latex": export.to_latex, "markdown": export.to_markdown}


def run(args: Namespace) -> Report:
    """Check the certificate, and write it in another language."""
    tables = [Path(part) for word in args.data or () for part in (word, word.partition("=")[2])]
    guard([args.file, *tables], args.out, plot=args.plot)
    if args.file.suffix == ".py":
        from sosproof.logic.stored import run_script

        certificate = run_script(args.file).certificate
    else:
        certificate = Certificate.load(args.file)
    if args.to == "lean":
        text = export.to_lean(certificate)
    else:
        text = _WRITERS[args.to](certificate, data_for(certificate, args)[0])
    if args.plot:
        from sosproof.export import plots

        plots.save(plots.plot_dependencies(certificate), args.plot)
    if args.out:
        write_atomically(args.out, text)
    fields = {"status": "exported", "format": args.to, "out": args.out, "text": text}
    return Report(f"Wrote {args.out}." if args.out else text, fields)
