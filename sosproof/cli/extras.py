"""The optional libraries."""

from importlib.util import find_spec

from sosproof.kernel.errors import InputError

_MODULES = {"plot": ["matplotlib"], "excel": ["openpyxl"], "dask": ["dask", "pyarrow"]}


def require_extra(extra: str, purpose: str) -> None:
    """Refuse, before any work is done, unless an extra is installed."""
    if missing := [module for module in _MODULES[extra] if find_spec(module) is None]:
        raise InputError(
            f"{purpose} needs sosproof's extra '{extra}': run `pip install {' '.join(missing)}`"
        )
