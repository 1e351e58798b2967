"""What a kind of certificate must provide, and what checking one returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sosproof.kernel import limits
from sosproof.kernel.errors import UnreadableCertificate, require
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Dataset, Statement

if TYPE_CHECKING:
    from sosproof.kernel.data import Data, Runner


@dataclass(frozen=True)
class Verified:
    """What the kernel accepted. Printing it gives the statement as the kernel understood it.

    Attributes:
        kind: The kind of certificate, such as "inequality" or "hypercontractivity".
        pieces: What `text` is put together from.
        lower: A proved lower bound, for a kind that bounds a quantity.
        upper: A proved upper bound, or a radius.
        parameters: The rest of what the statement records, such as `h` or `centered`.
        degree: The SoS degree; `math.inf` if the proof divides or splits on a variable.
        statement: The hypotheses and claims, for a kind that has them.
        objective: The polynomial that a minimum bounds.
        parts: The members of a certificate of kind "all".
    """

    kind: str
    pieces: tuple[object, ...] = field(repr=False)
    lower: Fraction | None = None
    upper: Fraction | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    degree: float | None = None
    statement: Statement | None = field(default=None, repr=False)
    objective: Poly | None = field(default=None, repr=False)
    parts: tuple[Verified, ...] = field(default=(), repr=False)

    @cached_property
    def text(self) -> str:
        """The statement in words and formulas."""
        return "".join(map(str, self.pieces))

    def __str__(self) -> str:
        return self.text


@dataclass
class Given:
    """The caller's data: an array, a tuple of them, a mapping by name, or `Data`."""

    value: Any = None
    runner: Runner | None = None
    used: bool = False
    _bound: bool = False

    def take(self, what: str) -> Any:
        """The data as they were given. `what` describes them when they are missing."""
        if self.value is None:
            raise UnreadableCertificate(f"the certificate is about data, so pass them too: {what}")
        self.used = True
        return self.value

    def bind(self, datasets: Sequence[Dataset], data: Any = None) -> Data:
        """The data, or `data`, rejected unless they are the arrays that `datasets` describe."""
        from sosproof.kernel.data import Data, in_turn

        names = [dataset.name for dataset in datasets]
        require(0 < len({*names}) == len(names), "each data set needs a name of its own")
        data = self.take("; ".join(map(str, datasets))) if data is None else data
        if not isinstance(data, Data):
            if not isinstance(data, Mapping):
                arrays = [data] if len(names) == 1 else data
                fits = isinstance(arrays, tuple | list) and len(arrays) == len(names)
                require(fits, f"the certificate is about the arrays ({', '.join(names)})")
                data = dict(zip(names, arrays, strict=True))
            require({*names} <= {*data}, f"the certificate is about {', '.join(names)}")
            data = Data(data, {d.name: d.sorts for d in datasets}, self.runner or in_turn)
        for stated, found in zip(datasets, data.datasets, strict=False):
            require(stated == found, f"the certificate is for other data: {stated}, but {found}")
        require(len(datasets) == len(data.datasets), "the certificate is for other data")
        # Data extend the budget once. Each further part of a collection pays for reading them.
        size = sum(a.size for a in data.arrays.values())
        limits.spend(size // 4 if self._bound else -limits.WORK_PER_DATUM * size)
        self._bound = True
        return data


class Content(ABC):
    """A statement with its evidence. Each kind is a frozen dataclass, stored field by field."""

    @abstractmethod
    def check(self, given: Given) -> Verified:
        """What the evidence shows; raises `InvalidCertificate` if it falls short."""
