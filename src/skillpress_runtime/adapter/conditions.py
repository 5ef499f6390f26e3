"""A handler's `if`: one permission rule, such as `Bash(git push:*)` or `Edit(src/**/*.ts)`."""

from __future__ import annotations

import os
import re

from skillpress_runtime.adapter.matching import matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillpress_runtime.core.light_json import Json

# Quoted text is kept whole, unless it holds a command of its own.
SHELL_PIECE = r"""'[^']*'|"(?:\\.|[^"\\`$]|\$(?!\())*"|\\.|\d*[<>]&|&>|([;&|\n()`])"""
PREAMBLE = r"""(?:(?:\w+=(?:'[^']*'|"[^"]*"|\S)*|[{!]|if|then|elif|else|while|until|do|time)\s+)*"""
PATH_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def holds(rule: str, event: Json) -> bool:
    tool, _, pattern = rule.strip().removesuffix(")").partition("(")
    name, given = event["tool_name"], event["tool_input"]
    if not (matches(tool, name) or name.startswith(f"{tool.removesuffix('__*')}__")):
        return False
    if pattern in ("", "*"):
        return True
    if name == "Bash":
        return any(_command_fits(pattern, one) for one in _commands(given.get("command", "")))
    if "file_path" in given:
        return _path_fits(pattern, given["file_path"])
    return True  # The condition only saves a start, so in doubt the hook runs.


def _commands(line: str) -> list[str]:
    """The simple commands in a line of shell, without leading keywords and assignments."""
    parted = re.sub(SHELL_PIECE, lambda piece: "\0" if piece[1] else piece[0], line)
    return [re.sub(f"^{PREAMBLE}", "", command.strip()) for command in parted.split("\0")]


def _command_fits(pattern: str, command: str) -> bool:
    stem = re.sub(r"[: ]\*$", "", pattern)
    expression = ".*".join(map(re.escape, stem.split("*")))
    arguments = "" if stem == pattern else "(?: .*)?"
    return re.fullmatch(expression + arguments, " ".join(command.split())) is not None


def _path_fits(pattern: str, path: str) -> bool:
    """As in .gitignore, with `//` for the file system's root and `~/` for the home folder."""
    if pattern.startswith("//"):
        base = "/"
    elif pattern.startswith("~/"):
        base = os.path.expanduser("~")
    else:
        base = os.environ["CLAUDE_PROJECT_DIR"]
    anywhere = "" if "/" in pattern.rstrip("/") else "**/"
    pieces = re.split(r"(\*\*/?|[*?])", anywhere + re.sub(r"^[~./]?/|/$", "", pattern))
    expression = "".join(PATH_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
    start = re.escape(base.replace(os.sep, "/").rstrip("/"))
    return re.fullmatch(f"{start}/{expression}(?:/.*)?", path.replace(os.sep, "/")) is not None
