"""Mutation testing: `python -m tests.assurance.mutate_kernel [MODULE ...]`.

Each mutant changes one operator, constant or check in a kernel module, and runs the kernel's tests
in a forked process. The mutants that pass are listed. No file is changed.
"""

import ast
import copy
import gc
import os
import signal
import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path

import pytest

for library in ("cvxpy", "hypothesis.extra.numpy", "pandas", "sklearn.base", "sympy"):
    import_module(library)  # once here, not in every fork

ROOT = Path(__file__).parents[2]
SWAPS = {
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Add: ast.Sub, ast.Sub: ast.Add,
    ast.Mult: ast.Add, ast.Div: ast.Mult, ast.BitOr: ast.BitAnd, ast.And: ast.Or, ast.Or: ast.And,
}  # fmt: skip
NAMES = {"min": "max", "max": "min", "any": "all", "all": "any"}


def changes(node):
    """Each replacement for one node."""

    def but(**fields):
        new = copy.copy(node)
        vars(new).update(fields)
        return new

    match node:
        case ast.Compare(ops=ops):
            for n, op in enumerate(ops):
                if type(op) in SWAPS:
                    yield but(ops=[*ops[:n], SWAPS[type(op)](), *ops[n + 1 :]])
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op) if type(op) in SWAPS:
            yield but(op=SWAPS[type(op)]())
        case ast.UnaryOp(op=ast.USub() | ast.Not(), operand=operand):
            yield operand
        case ast.Constant(value=value) if type(value) is int:
            yield but(value=value + 1)
        case ast.Name(id=name) if name in NAMES:
            yield but(id=NAMES[name])
        case ast.Call(func=ast.Name(id="require") | ast.Attribute(attr="require_arbitrary")):
            yield ast.Constant(None)
        case ast.Raise():
            yield ast.Pass()


def places(node):
    """The nodes that can affect a verdict: not annotations, messages, or charges for work."""
    if isinstance(node, ast.JoinedStr | ast.arg) or ast.unparse(node).startswith("limits."):
        return
    yield node
    for child in ast.iter_child_nodes(node):
        if child not in (getattr(node, "returns", None), getattr(node, "annotation", None)):
            yield from places(child)


def survives(path, tree, node, replacement, tests):
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    mutated = ast.fix_missing_locations(copy.deepcopy(tree, {id(node): replacement}))
    get_code = SourceFileLoader.get_code
    SourceFileLoader.get_code = lambda loader, name: (
        compile(mutated, path, "exec") if loader.path == str(path) else get_code(loader, name)
    )
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    signal.setitimer(signal.ITIMER_PROF, 30)  # a mutant that loops is killed
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os._exit(pytest.main(["-x", "--tb=no", "-p", "no:cacheprovider", *tests]))


def tests_of(module):
    """The test files that exercise a module, the quickest first."""
    names = COVERED_BY.get(module, ["rules", "kinds"])
    return [str(path) for name in names for path in ROOT.glob(f"tests/*/test_{name}.py")]


COVERED_BY = {
    "box": ["box"],
    "radius": ["plain_meaning", "guarantee"],
    "trimmed": ["trimmed_statement"],
    "completion": ["completion_edges", "completion_certificate"],
    "arrays": ["exact_moments", "plain_meaning"],
    "moments": ["exact_moments", "plain_meaning", "hypercontractivity"],
    "hyper": ["plain_meaning", "hypercontractivity"],
    "data": ["data", "exact_moments", "rules", "plain_meaning", "stored"],
    "rules": ["rules"],
    "proof": ["rules", "kinds"],
    "statement": ["rules", "kinds", "plain_meaning"],
    "kinds": ["kinds", "box"],
    "witness": ["kinds"],
    "no_proof": ["kinds"],
    "comparison": ["kinds", "plain_meaning"],
    "verified": ["kinds"],
    "psd": ["rules", "psd"],
    "sums": ["rules", "terms"],
    "atoms": ["rules", "terms"],
    "poly": ["rules", "terms"],
    "numbers": ["terms"],
    "builder": ["kinds", "reader"],
    "reader": ["kinds", "reader"],
}


def main(*modules):
    gc.freeze()
    for module in modules or COVERED_BY:
        path = ROOT / "sosproof" / "kernel" / f"{module}.py"
        tree, tests = ast.parse(path.read_text("utf-8")), tests_of(module)
        if not survives(path, tree, None, None, tests):
            sys.exit(f"the tests of {module} fail with no mutation")
        mutants = [(node, new) for node in places(tree) for new in changes(node)]
        alive = [(node, new) for node, new in mutants if survives(path, tree, node, new, tests)]
        print(f"{module}: {len(mutants) - len(alive)} of {len(mutants)} mutants killed")
        for node, new in alive:
            print(f"  line {node.lineno}: {ast.unparse(node)[:70]}  ->  {ast.unparse(new)[:70]}")
        sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
