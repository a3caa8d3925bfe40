"""The package's shape: which way imports go, and which names show."""

import ast
import re
from pathlib import Path

import pytest

import polyregions as pr

ROOT = Path(pr.__file__).parent
# Each folder may import only from those before it.
FOLDERS = ["basics", "space", "forms", "readers", "geometry", "regions", "lines", "fullspace", "grid", "plot", "demo"]
DRAWING = {"plot", "_repr_png_", "separating"}  # the methods that reach down to a picture or to a model
SOURCES = sorted(path for path in ROOT.rglob("*.py") if path.parent != ROOT)


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imports(path):
    """What a file imports, even lazily or for types alone: the package's own modules, and other libraries."""
    own, others, package = set(), set(), path.relative_to(ROOT).parts[:-1]
    pending = [ast.parse(path.read_text("utf-8"))]
    while pending:
        node = pending.pop()
        if not (isinstance(node, ast.FunctionDef) and node.name in DRAWING):
            pending += ast.iter_child_nodes(node)
        if isinstance(node, ast.Import):
            others |= {alias.name.split(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            others.add(node.module.split(".")[0])
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) - node.level + 1], *(node.module or "").split(".")]
            for alias in node.names:
                target = [part for part in (*base, alias.name) if part]
                is_module = ROOT.joinpath(*target).with_suffix(".py").exists()
                own.add(".".join(target if is_module else target[:-1]))
    return own, others


@pytest.mark.parametrize("path", SOURCES, ids=module_name)
def test_imports_go_one_way(path):
    folder, (own, others) = module_name(path).split(".")[0], imports(path)
    allowed = set(FOLDERS[: FOLDERS.index(folder) + 1]) - ({"readers", "space"} if folder == "geometry" else set())
    assert {name.split(".")[0] for name in own} <= allowed
    assert "polyregions" not in others
    assert not others & {"pandas", "polars", "xgboost", "lightgbm", "catboost"}


def test_no_import_cycles():
    from graphlib import TopologicalSorter

    order = list(TopologicalSorter({module_name(path): imports(path)[0] for path in SOURCES}).static_order())
    assert len(order) == len(SOURCES)


def test_only_the_entrances_lie_loose():
    assert {path.name for path in ROOT.glob("*.py")} == {"__init__.py", "__main__.py"}


def test_only_public_names_show():
    assert dir(pr) == sorted(pr.__all__)
    row = next(line for line in (ROOT.parent / "docs/api.md").read_text("utf-8").splitlines() if "| `Window(" in line)
    assert {name for name in dir(pr.Window((0, 1), (0, 1))) if name[0] != "_"} == set(re.findall(r"`\.(\w+)", row))
