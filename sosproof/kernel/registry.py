"""Every rule and every kind of certificate: its name in a file, and its class in this folder.

Nothing else can appear in a certificate. Classes load on first use, since some need NumPy.
"""

from sosproof.kernel.errors import InvalidCertificate

RULES = {
    "assume": "rules.Assume",
    "average": "rules.Average",
    "cancel": "rules.Cancel",
    "combine": "rules.Combine",
    "define": "rules.Define",
    "discharge": "rules.Discharge",
    "evaluate": "rules.Evaluate",
    "inspect": "rules.Inspect",
    "moment_bound": "hyper.MomentBound",
    "reindex": "rules.Reindex",
    "split": "rules.Split",
    "substitute": "rules.Substitute",
}

KINDS = {
    "all": "kinds.All",
    "completion": "completion.Completion",
    "counterexample": "kinds.Counterexample",
    "hypercontractivity": "hyper.Hypercontractivity",
    "inequality": "kinds.Inequality",
    "minimum": "kinds.Minimum",
    "no_proof": "no_proof.NoProof",
    "radius": "radius.Radius",
    "theorem": "kinds.Theorem",
    "trimmed_optimum": "trimmed.TrimmedOptimum",
}


def registered(value: object, homes: dict[str, str]) -> str:
    """The name in `homes` of the value's class. A class from anywhere else is rejected."""
    home = f"{type(value).__module__}.{type(value).__name__}"
    for name in homes:
        if home == f"sosproof.kernel.{homes[name]}":
            return name
    raise InvalidCertificate(f"{home} is not part of the kernel")
