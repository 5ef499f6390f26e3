"""Which skill starts a session, and the hand-written hooks that would inject it a second time."""

import posixpath
import re

from skillpress.files import Plan
from skillpress.load.outline import Outline
from skillpress.load.tree import MAX_TEXT_BYTES
from skillpress.model import Hook, Skill

DEFAULT_BOOTSTRAP = "using-superpowers"
# A comment, or a line that prints plain words: either can mention the skill without reading it.
_SAYS_ONLY = re.compile(
    r"(?m)^[ \t]*(?:(?:#|//).*|(?:echo|printf|print|console\.log)[ (](?:(?!\$\()[^`<;&|(\n])*$)"
)


def bootstrap_name(outline: Outline) -> str | None:
    wish = outline.settings.bootstrap
    return wish if isinstance(wish, str) else None if wish is False else DEFAULT_BOOTSTRAP


def find_skill(skills: list[Skill], name: str | None) -> Skill | None:
    return next((skill for skill in skills if name in (skill.folder, skill.name)), None)


def injects(hook: Hook, skill: Skill, files: Plan) -> bool:
    """Whether a session-start hook reads the skill: itself, or through the scripts that it runs."""
    if hook.event.lower() != "sessionstart":
        return False
    line = " ".join([str(hook.handler.get("command", "")), *hook.handler.get("args", [])])
    scripts = _named_in(line, files)
    # A wrapper hands over to a script beside it.
    beside = {p: f for p, f in files.items() if any(_same_folder(p, other) for other in scripts)}
    texts = [
        _SAYS_ONLY.sub("", line),
        *scripts.values(),
        *_named_in("\n".join(scripts.values()), beside).values(),
    ]
    marks = ("SKILL.md", f"{skill.folder}/*")
    return any(skill.folder in text and any(mark in text for mark in marks) for text in texts)


def _named_in(text: str, files: Plan) -> dict[str, str]:
    """The text, less lines that only speak, of each file whose name or stem is a word of `text`."""
    words = set(re.findall(r"[\w.-]+", text))
    return {
        path: _SAYS_ONLY.sub("", file.read().decode(errors="replace"))
        for path, file in files.items()
        if not words.isdisjoint([name := posixpath.basename(path), name.rpartition(".")[0]])
        and not path.endswith((".md", ".json"))
        and file.size <= MAX_TEXT_BYTES
    }


def _same_folder(one: str, other: str) -> bool:
    return posixpath.dirname(one) == posixpath.dirname(other)
