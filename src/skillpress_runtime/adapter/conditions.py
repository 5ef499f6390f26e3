"""A handler's `if`: one permission rule, such as `Bash(git push:*)` or `Edit(src/**/*.ts)`."""

from __future__ import annotations

import os
import re

from skillpress_runtime.adapter.matching import FORMER_NAMES, plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from skillpress_runtime.core.light_json import Json

HERE_DOCUMENT = r"""(?ms)(?<!<)<<-?[ \t]*['"\\]?(\w+)['"]?([^\n]*)\n.*?^\t*\1$"""
QUOTED = r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)"""
WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()<>`'"\\])+"""
# A comment and a redirection, which are skipped; a word; the end of a command.
TOKEN = rf"#.*|(?:\d*|&)[<>]+[&|]?[ \t]*{WORD}|({WORD})|([;&|()`\n])"
PREAMBLE = r"(?s)\w+=.*|[{!]|if|then|elif|else|while|until|do"
WRAPPERS = ("command", "env", "exec", "nice", "nohup", "stdbuf", "sudo", "time", "timeout", "xargs")
WRAPPER_WORDS = 12
WITHOUT_QUOTES = str.maketrans("", "", "'\"\\")
PATH_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def concerns(rule: str, name: str) -> bool:
    """Whether the rule names this tool, or its MCP server."""
    tool = rule.partition("(")[0].strip() or "*"
    expression = _wildcards(plain(FORMER_NAMES.get(tool, tool)))
    return re.fullmatch(f"{expression}(?:__.*)?", plain(name)) is not None


def holds(rule: str, event: Json) -> bool:
    pattern = rule.strip().removesuffix(")").partition("(")[2]
    name, given = event["tool_name"], event["tool_input"]
    if not concerns(rule, name):
        return False
    if pattern in ("", "*"):
        return True
    if name == "Bash":
        script = given.get("command", "")
        return _may_hold(pattern, script) and any(
            _command_fits(pattern, words) for words in _commands(script)
        )
    if "file_path" in given:
        return _path_fits(pattern, given["file_path"])
    return True  # The condition only saves a start, so in doubt the hook runs.


def _may_hold(pattern: str, script: str) -> bool:
    """Most scripts lack one of the pattern's words, and need not be parsed."""
    text = script.replace("\\\n", "").translate(WITHOUT_QUOTES)
    words = pattern.removesuffix(":*").replace("*", " ").translate(WITHOUT_QUOTES).split()
    return "$" in text or all(word in text for word in words)


def _commands(script: str) -> Iterator[list[str]]:
    """The words of each simple command, without quotes, leading keywords and assignments."""
    script = re.sub(HERE_DOCUMENT, r"\2", script.replace("\\\n", ""))
    words: list[str] = []
    for word, end in re.findall(TOKEN, f"{script}\n"):
        text = re.sub(QUOTED, r"\1\2\3", word)
        if not word.startswith("'") and (substitution := re.search(r"\$\(|(?<!\\)`", text)):
            yield from _commands(text[substitution.end() :])
        if word and (words or not re.fullmatch(PREAMBLE, word)):
            words.append(text)
        elif end and words:
            # Without knowing a wrapper's options, any of the next words may be the program.
            starts = min(len(words), WRAPPER_WORDS) if words[0] in WRAPPERS else 1
            yield from (words[start:] for start in range(starts))
            words = []


def _command_fits(pattern: str, words: list[str]) -> bool:
    if re.fullmatch(r"\$[\w{}]+", words[0]):
        return True  # It could be any program.
    stem = re.sub(r"[: ]\*$", "", pattern)
    expression = _wildcards(re.sub(QUOTED, r"\1\2\3", stem))
    arguments = "" if stem == pattern else "(?: .*)?"
    return re.fullmatch(expression + arguments, " ".join(words), re.DOTALL) is not None


def _wildcards(pattern: str) -> str:
    return ".*".join(map(re.escape, pattern.split("*")))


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
