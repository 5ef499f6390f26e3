"""The built-in harnesses, and those that a project adds or changes in its own harnesses/."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from skillpress.data import DATA
from skillpress.files import is_bundle_path
from skillpress.harness import Harness
from skillpress.load.settings import decode, parse_settings
from skillpress.load.tree import read_text
from skillpress.problems import Place, Problems

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]*")


def load_harnesses(source: Path, problems: Problems) -> dict[str, Harness]:
    harnesses: dict[str, Harness] = {}
    for root in dict.fromkeys([DATA, source.resolve()]):
        listing = os.listdir(root / "harnesses") if (root / "harnesses").is_dir() else []
        for entry in sorted(entry for entry in listing if entry.endswith((".yaml", ".yml"))):
            file, name = f"harnesses/{entry}", entry.rpartition(".")[0]
            with problems.collecting():
                text = read_text(root, file)
                if name not in harnesses and "manifest" not in text:
                    continue  # A plugin may have test harnesses of its own there.
                node = parse_settings(file, text)
                harness = decode(node, Harness, problems, base=harnesses.get(name))
                if harness and _stays_in_output(harness := replace(harness, name=name)):
                    harnesses[name] = harness
                elif harness:
                    problems.error(
                        "bad-path",
                        Place(file),
                        "This harness's name, or one of its paths, is not fit for the output.",
                        "Name the file in lower case, and use relative paths without `..`.",
                    )
    return harnesses


def _stays_in_output(harness: Harness) -> bool:
    parts = (harness.manifest, harness.catalog, harness.bootstrap, harness.hooks, harness.servers)
    paths = [getattr(part, key, None) for part in parts for key in ("path", "rule", "loader")]
    return bool(_NAME.fullmatch(harness.name)) and all(map(is_bundle_path, filter(None, paths)))
