"""Imports run one way."""

import ast
import graphlib
import sys

from tests.support import REPOSITORY

SOURCE = REPOSITORY / "src"


def imports():
    """Each (module, what it imports), both as tuples of names."""
    for path in SOURCE.rglob("*.py"):
        module = path.relative_to(SOURCE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((module, tuple(alias.name.split("."))) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((module, (*node.module.split("."), a.name)) for a in node.names)


def test_the_runtime_needs_only_the_standard_library_and_yaml():
    needed = {target[0] for module, target in imports() if module[0] == "skillpress_runtime"}
    assert needed - sys.stdlib_module_names == {"skillpress_runtime", "yaml"}


def test_the_plugins_share_only_the_core():
    inside = [(m[1], t[1]) for m, t in imports() if m[0] == t[0] == "skillpress_runtime"]
    assert {target for part, target in inside if part != target} == {"core", "prompt_additions"}


def test_only_the_command_line_knows_click():
    assert {module[:2] for module, target in imports() if target[0] == "click"} == {
        ("skillpress", "cli")
    }


def test_the_parts_of_the_packager_form_no_cycle():
    parts = graphlib.TopologicalSorter()
    for module, target in imports():
        if module[0] == target[0] == "skillpress" and module[1] != target[1]:
            parts.add(module[1], target[1])
    order = list(parts.static_order())
    assert order.index("load") < order.index("pipeline") < order.index("emit") < order.index("cli")
