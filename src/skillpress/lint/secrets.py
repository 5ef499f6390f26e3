"""Credentials inside the files that ship. The loader already holds back whole files of them.

A finding never repeats the secret: lint's output goes into public logs.
"""

import re
from collections.abc import Iterator

from skillpress.files import join
from skillpress.model import Plugin, Server
from skillpress.problems import Place, Problems

MAX_SCANNED_BYTES = 64 << 20

# The forms that their issuers give to keys. Each starts with fixed text, for a quick search.
_KEYS = {
    "an AWS access key": rb"AKIA([A-Z2-7]{16})\b",
    "a GitHub token": rb"gh[pousr]_([A-Za-z0-9]{36,})",
    "a fine-grained GitHub token": rb"github_pat_(\w{60,})",
    "a GitLab token": rb"glpat-([\w-]{20,})",
    "an Anthropic or OpenAI key": rb"sk-(?:ant-\w+-|proj-|svcacct-|(?=\w{20}T3BlbkFJ))([\w-]{40,})",
    "a Google API key": rb"AIza([\w-]{35})(?![\w+/-])",
    "a Slack token": rb"xox[abprs]-\d{8,}-[\d-]*([A-Za-z0-9]{20,})",
    "a Slack webhook": rb"hooks\.slack\.com/services/T\w+/B\w+/(\w{24})",
    "a live Stripe key": rb"_live_(?<=[sr]k_live_)([A-Za-z0-9]{24,})",
    "an npm token": rb"npm_([A-Za-z0-9]{36})\b",
    "a PyPI token": rb"pypi-AgE([\w-]{50,})",
    "a Hugging Face token": rb"hf_([A-Za-z]{34})\b",
}
_PATTERNS = {what: re.compile(pattern) for what, pattern in _KEYS.items()}
_SECRET_NAME = r"[\w-]*(?:token|secret|password|api[_-]?key|authorization)"
_ASSIGNMENT = re.compile(
    rf"(?<![\w-])({_SECRET_NAME})[=: ] ?(?:Bearer |Basic )?([\w.+/=-]{{16,}})", re.IGNORECASE
)
_STAND_IN = re.compile("example|sample|your|dummy|fake|test|placeholder|redacted|xxxx|0000", re.I)
_FIX = "Revoke it, and read it from a variable such as ${API_KEY}."


def check_secrets(plugins: list[Plugin], problems: Problems) -> None:
    seen: set[str] = set()
    for plugin in plugins:
        for file, first_line, content in _texts(plugin, seen):
            for offset, what in _keys_in(content):
                place = Place(file, first_line + content.count(b"\n", 0, offset))
                problems.error("secret", place, f"This looks like {what}.", _FIX)
        for hook in plugin.hooks:
            for _, what in _keys_in(ascii(hook.handler).encode()):
                problems.error("secret", hook.place, f"This hook seems to hold {what}.", _FIX)
        for server in plugin.servers:
            if in_server := next(_secrets_of(server), None):
                cause = f"The server `{server.name}` seems to hold {in_server}."
                problems.error("secret", server.place, cause, _FIX)


def _texts(plugin: Plugin, seen: set[str]) -> Iterator[tuple[str, int, bytes]]:
    """Each file of the source that is not yet `seen`, with the line on which its bytes start."""
    documents = [skill.document for skill in plugin.skills]
    for document in documents + [prompt.document for prompt in plugin.commands + plugin.agents]:
        if document.file not in seen:
            seen.add(document.file)
            yield document.file, document.first_line - 1, document.as_file.read()
    copied = {origin: plugin.files[path] for path, origin in plugin.origins.items()}
    for skill in plugin.skills:
        copied |= {join(skill.origin, p.split("/", 2)[2]): file for p, file in skill.files.items()}
    for origin, file in copied.items():
        if origin not in seen and file.size <= MAX_SCANNED_BYTES:
            seen.add(origin)
            if b"\0" not in (content := file.read())[:8000]:
                yield origin, 1, content


def _keys_in(content: bytes) -> Iterator[tuple[int, str]]:
    for what, pattern in _PATTERNS.items():
        for found in pattern.finditer(content):
            # In the middle of a word it is part of something else, such as an inlined image.
            before = content[max(found.start() - 1, 0) : found.start()]
            is_inside = found[0][:1].isalpha() and (before.isalnum() or before == b"+")
            if not is_inside and _is_random(found[1].decode()):
                yield found.start(), what


def _secrets_of(server: Server) -> Iterator[str]:
    """In a server's settings, a value's name is enough to tell what it is."""
    settings = server.settings
    named = (*settings.get("env", {}).items(), *settings.get("headers", {}).items())
    lines = [settings.get("url", ""), " ".join(settings.get("args", [])), *map("=".join, named)]
    yield from (what for _, what in _keys_in(ascii(settings).encode()))
    for name, value in _ASSIGNMENT.findall("\n".join(lines)):
        if _is_random(value) and re.search(r"\d", value) and not value.startswith(("/", ".")):
            yield f"the value of `{name}`"


def _is_random(text: str) -> bool:
    """Keys in documentation say so, repeat a character, or count up: abcd, or A1B2."""
    steps = max(
        sum(0 <= ord(later) - ord(one) <= 1 for one, later in zip(text, text[gap:], strict=False))
        for gap in (1, 2)
    )
    return len(set(text)) >= 8 and steps < len(text) / 2 and not _STAND_IN.search(text)
