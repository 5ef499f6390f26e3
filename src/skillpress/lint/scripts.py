"""The scripts that hooks and servers start. Hosts install a plugin that lacks them in silence."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any

from skillpress.lint.contents import Contents
from skillpress.problems import Place, Problems

_ROOT = re.compile(r"\$(\{)?(?:CLAUDE_|CURSOR_)?PLUGIN_ROOT(?(1)\})/")
_SCRIPT = re.compile(r"\.(?:(?:ba|z)?sh|py|[cm]?[jt]s|rb|pl|php|ps1|cmd|bat|jar)$")
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|\.?venv)/")
_SEPARATORS = (";", "&", "&&", "|", "||", "(", "then", "else", "do", "exec")
_TESTS = ("[", "[[", "test")


def is_script(path: str) -> bool:
    """By its name. What a package manager installs beside the plugin is not the plugin's."""
    return bool(_SCRIPT.search(path) and not _INSTALLED.search(path))


def check_scripts(contents: Contents, problems: Problems) -> None:
    for hook in contents.plugin.hooks:
        # Only Cursor starts a hook in the plugin's folder.
        _check(contents, "hook", hook.handler, hook.place, hook.dialect == "cursor", problems)
    for server in contents.plugin.servers:
        settings = {"args": [], **server.settings}
        _check(contents, "server", settings, server.place, "cwd" in settings, problems)


def _check(
    contents: Contents,
    kind: str,
    settings: dict[str, Any],
    place: Place,
    has_own_folder: bool,
    problems: Problems,
) -> None:
    for word, is_program in _words(settings):
        root = _ROOT.match(word)
        path = posixpath.normpath(word[root.end() :] if root else word)
        if not (is_script(path) or (is_program and "/" in word)) or re.search(r"[$*?`]", path):
            continue
        if root or (has_own_folder and kind == "hook" and word.startswith("./")):
            _check_shipped(contents, kind, path, is_program, place, problems)
        elif not has_own_folder and path in contents.files:
            problems.warning(
                "relative-script",
                place,
                f"This {kind} starts in the user's project, where it will not find `{word}`.",
                f"Write `${{CLAUDE_PLUGIN_ROOT}}/{path}`.",
            )


def _check_shipped(
    contents: Contents, kind: str, path: str, is_program: bool, place: Place, problems: Problems
) -> None:
    if file := contents.files.get(path):
        if is_program and not file.executable and not path.endswith((".cmd", ".bat", ".exe")):
            cause = f"This {kind} runs `{path}`, which is not executable."
            fix = "Name its interpreter in the command, or run `chmod +x` on it."
            problems.warning("not-executable", place, cause, fix)
    elif path not in contents.paths and not _INSTALLED.search(path):
        state, fix = "does not exist", "Add the script, or correct the path."
        if reason := contents.why_left_out(contents.plugin.root or "", path):
            state, fix = f"does not ship: {reason}", "Ship it by naming it under `include:`."
        elif meant := contents.nearest(path):
            fix = f"Did you mean `{meant}`?"
        problems.error("missing-script", place, f"This {kind} runs `{path}`, which {state}.", fix)


def _words(settings: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    """Each word of the command, and whether it is run as a program."""
    if not isinstance(command := settings.get("command"), str):
        return
    if "args" in settings:
        yield command, True
        yield from ((word, False) for word in settings["args"])
        return
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return  # Not sh: it may be for PowerShell.
    # A command that looks for a file first expects to do without it.
    optional = {words[at + 2] for at, word in enumerate(words[:-2]) if word in _TESTS}
    for before, word in zip([";", *words], words, strict=False):
        if word not in optional and not before.endswith(">"):
            yield word, before in _SEPARATORS
