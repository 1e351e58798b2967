"""Which data a certificate is about. This needs no NumPy, so it can be asked before loading any."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InvalidCertificate, UnreadableCertificate
from sosproof.kernel.proof import Step
from sosproof.kernel.statement import Dataset


def data_for(certificate: Certificate, args: Namespace, insist: bool = True) -> tuple[Any, str]:
    """The data of `--data`, and a line on them. Unless `insist`, they may go unused."""
    wanted = {dataset.name: dataset for dataset in _datasets(certificate.content)}
    if wanted and not args.data:
        raise UnreadableCertificate("the certificate is about data: pass the table with --data")
    if not wanted:
        if args.data and insist:
            raise InvalidCertificate(f"it is of kind {certificate.kind}, and is not about data")
        return None, ""
    from sosproof.cli.data import bind

    return bind(certificate, wanted, args)


def _datasets(node: Any) -> Iterator[Dataset]:
    """The arrays that a certificate's content names."""
    if isinstance(node, Dataset):
        yield node
    elif isinstance(node, tuple):
        yield from (found for part in node for found in _datasets(part))
    elif is_dataclass(node) and not isinstance(node, Step):
        yield from _datasets(tuple(getattr(node, field.name) for field in fields(node)))
