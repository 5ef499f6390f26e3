"""The facts that a file in harnesses/flat/ states: where a host looks for plain files."""

import os
import re
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from skillpress.config import Settings
from skillpress.data import DATA
from skillpress.harness import Harness, fill
from skillpress.load.settings import decode, parse_settings
from skillpress.load.tree import read_text
from skillpress.problems import Problems

PLAIN_HARNESS = "agent-plugins"


class Context(Settings, frozen=True):
    """A file that the host puts before the model in every session."""

    path: str
    holds: Literal["text", "import", "index"] = "text"
    frontmatter: dict[str, str] = {}
    """With this the file is the plugin's own. Without, the plugin has a block in it."""
    limit: int | None = None
    also_read_by: list[str] = []


class Layout(Settings, frozen=True):
    home: str
    """The host's folder. What a plugin has besides `folders` goes into skillpress/ there."""
    folders: dict[str, str]
    """Where each folder of a bundle goes."""
    hooks: str | None = None
    servers: str | None = None
    context: Context | None = None
    afterwards: str | None = None
    for_servers: str | None = None


class AlsoReads(Settings, frozen=True):
    """Another host whose skills this one finds too, without knowing which are user-only."""

    harness: str
    hidden_by: list[str]
    """The keys of the list of skills to ignore, in the settings that hold the hooks."""


class Target(Settings, frozen=True):
    harness: Harness
    """The harness of the same name, or else the plain format, with what differs here."""
    project: Layout | None = None
    user: Layout | None = None
    project_top: str = "${CLAUDE_PROJECT_DIR}"
    """How a prompt refers to the project's top folder."""
    servers_key: str = "mcpServers"
    server_name: str = "{server}"
    also_reads: AlsoReads | None = None


def load_targets(source: Path, harnesses: dict[str, Harness]) -> dict[str, Target]:
    targets: dict[str, Target] = {}
    problems = Problems()
    plain = replace(harnesses[PLAIN_HARNESS], servers=None)
    for root in dict.fromkeys([DATA, source.resolve()]):
        for path in sorted(root.glob("harnesses/flat/*.y*ml")):
            file, name = f"harnesses/flat/{path.name}", path.stem
            base = targets.get(name) or Target(
                harness=harnesses.get(name) or replace(plain, name=name)
            )
            with problems.collecting():
                node = parse_settings(file, read_text(root, file))
                targets[name] = decode(node, Target, problems, base) or base
    problems.stop_on_errors()
    return targets


def expand(path: str, plugin: str) -> str:
    """A path of a layout, in which `${NAME:-default}` is a variable that moves the host's home."""
    path = re.sub(r"\$\{(\w+):-([^}]*)\}", lambda match: os.getenv(match[1]) or match[2], path)
    return Path(fill(path, plugin=plugin)).expanduser().as_posix()
