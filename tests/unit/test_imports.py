"""Commands import modules as they need them, so any of them may be the first."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from gpuci.shipped import PACKAGE


def dotted(path):
    return ".".join(path.relative_to(PACKAGE.parent).parts)


def with_parents(name):
    parts = name.split(".")
    return {".".join(parts[: end + 1]) for end in range(len(parts))}


FILES = {
    dotted(path.with_suffix("")).removesuffix(".__init__"): path for path in PACKAGE.rglob("*.py")
}


def imported_by(module):
    """Those that must have finished loading before it can."""
    path, names = FILES[module], set()
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.Import):
            names |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), dotted(path.parent))
            members = (f"{source}.{each.name}" for each in node.names)
            names |= {name if name in FILES else source for name in members}
    packages = set().union(*map(with_parents, names)) - with_parents(module)
    return (names | packages) & FILES.keys()


def test_no_imports_go_in_a_circle():
    TopologicalSorter({module: imported_by(module) for module in FILES}).prepare()
