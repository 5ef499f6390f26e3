"""docs/lint.md has a row for every code that the packager can emit, and for no other."""

import ast
import re

from tests.support import REPOSITORY

REPORTERS = {"error", "warning", "note", "refuse", "Problem", "report", "report_missing"}
SEVERITIES = {"error", "warning", "note"}


def emitted_codes():
    """Each code, with a place that emits it."""
    codes = {}
    for file in sorted((REPOSITORY / "src/skillpress").rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if not isinstance(node, ast.Call):
                continue
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            if name in REPORTERS and len(node.args) >= 3:
                first = node.args[name == "Problem"]
                if isinstance(first, ast.Constant):
                    codes.setdefault(first.value, f"{file.relative_to(REPOSITORY)}:{node.lineno}")
    return codes


def documented_codes():
    page = (REPOSITORY / "docs/lint.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| `([\w-]+)` \| (\w+)", page.partition("\n## Codes\n")[2])
    assert {severity for _, severity in rows} == SEVERITIES
    return [code for code, _ in rows]


def test_every_code_has_a_row():
    documented = documented_codes()
    rows = [
        f"| `{code}` | SEVERITY | build or lint | WHAT IT MEANS |    (emitted at {place})"
        for code, place in emitted_codes().items()
        if code not in documented
    ]
    assert not rows, "Add to the table under `## Codes` in docs/lint.md:\n" + "\n".join(rows)


def test_every_row_has_a_code():
    stale = set(documented_codes()) - set(emitted_codes())
    assert not stale, f"Nothing emits {sorted(stale)}: remove their rows from docs/lint.md."
