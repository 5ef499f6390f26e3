"""Claude Code's syntax inside prompts. Where a host lacks a piece of it, the model is told how."""

import re
from functools import lru_cache

from skillpress.document import Document

ARGUMENTS = re.compile(r"\$ARGUMENTS\b(?!\[\d)")
POSITION = re.compile(r"\$ARGUMENTS\[(\d+)\]|\$(\d)\b")
SHELL = re.compile(r"(?<!\S)!`([^`\n]+)`|^```!\n(.*?)\n```", re.MULTILINE | re.DOTALL)
_VARIABLE = re.compile(r"\$\{?(CLAUDE_(?:PLUGIN_ROOT|PLUGIN_DATA|PROJECT_DIR|SKILL_DIR))\b")

_INSTRUCTIONS = {
    "arguments": "`$ARGUMENTS` stands for what the user typed after the name.",
    "positions": "`$0` or `$ARGUMENTS[0]` is the first argument, `$1` the second, and so on.",
    "names": "In order, the arguments stand in for {names}.",
    "shell": "First run each command that is marked with `!`, and use its output in its place.",
    "CLAUDE_PLUGIN_ROOT": "`CLAUDE_PLUGIN_ROOT` is not set. Use the absolute path of {root}.",
    "CLAUDE_SKILL_DIR": "`CLAUDE_SKILL_DIR` is not set. Use the absolute path of {here}.",
    "CLAUDE_PROJECT_DIR": "`CLAUDE_PROJECT_DIR` is not set. Use the project's top folder.",
    "CLAUDE_PLUGIN_DATA": "`CLAUDE_PLUGIN_DATA` is not set. Use ~/.local/share/{plugin}.",
}


def features_of(document: Document, is_command: bool = False) -> list[str]:
    takes_arguments = is_command or "argument-hint" in document.fields
    found = _features_in(document.body, takes_arguments)
    return [*found, "names"] if "arguments" in document.fields and "$" in document.body else found


@lru_cache(maxsize=1 << 14)  # Every harness asks about the same bodies.
def _features_in(body: str, takes_arguments: bool) -> list[str]:
    found = ["shell"] if ("!`" in body or "`!" in body) and SHELL.search(body) else []
    if ARGUMENTS.search(body):
        found.append("arguments")
    # In a skill that takes no arguments, `$1` is part of a shell example.
    if ("$ARGUMENTS[" in body or takes_arguments) and POSITION.search(body):
        found.append("positions")
    return [*found, *dict.fromkeys(_VARIABLE.findall(body))]


def explain(
    document: Document,
    features: list[str],
    *,
    plugin: str,
    root: str,
    here: str = "this file's folder",
) -> str:
    """Instructions to add after a body, which itself stays as its author wrote it."""
    if not features:
        return ""
    names = ", ".join(
        f"`${name}`" for name in re.findall(r"\w[\w-]*", document.text_of("arguments"))
    )
    lines = [
        _INSTRUCTIONS[f].format(names=names, root=root, here=here, plugin=plugin) for f in features
    ]
    return "\n\nTo follow the above in this host:\n" + "".join(f"- {line}\n" for line in lines)


def describe(features: list[str]) -> list[str]:
    """The same, for the record of what was converted."""
    kinds = {"shell": "inline shell", "positions": "arguments", "names": "arguments"}
    words = dict.fromkeys("variables" if f.isupper() else kinds.get(f, f) for f in features)
    return [f"an instruction explains its {' and '.join(words)}"] if words else []
