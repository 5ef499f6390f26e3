"""The shape of the hooks file in each dialect."""

from collections.abc import Callable
from typing import Any

from skillpress.bundle import Bundle
from skillpress.files import json_file
from skillpress.lower.launcher import Line

Entry = dict[str, Any]


def register(
    bundle: Bundle,
    event: str,
    line: Line,
    seconds: float,
    matcher: str | None = None,
    settings: Entry | None = None,
) -> None:
    """Have the host run `line` on `event`, which is in the host's own spelling."""
    assert bundle.harness.hooks is not None
    handler = _HANDLERS[bundle.harness.hooks.dialect](line, seconds)
    register_handler(bundle, event, handler | (settings or {}), matcher)


def register_handler(bundle: Bundle, event: str, handler: Entry, matcher: str | None) -> None:
    assert bundle.harness.hooks is not None
    entry: Entry = {"matcher": matcher} if matcher else {}
    entry |= handler if bundle.harness.hooks.dialect in _FLAT else {"hooks": [handler]}
    bundle.hooks.setdefault(event, []).append(entry)


def write_hooks_file(bundle: Bundle) -> None:
    if bundle.hooks and (facts := bundle.harness.hooks):
        version = {"version": 1} if facts.dialect in _FLAT else {}
        bundle.add(facts.path, json_file({**version, "hooks": bundle.hooks}))


def _claude(line: Line, seconds: float) -> Entry:
    return {"type": "command", "command": line.portable, "timeout": seconds}


def _codex(line: Line, seconds: float) -> Entry:
    return {
        "type": "command",
        "command": line.sh,
        "commandWindows": line.powershell,
        "timeout": round(seconds),
    }


def _copilot(line: Line, seconds: float) -> Entry:
    return {
        "type": "command",
        "bash": line.sh,
        "powershell": line.powershell,
        # By default the plugin's folder. Once an update removes that, every tool would be denied.
        "cwd": "/",
        "timeoutSec": seconds,
    }


def _cursor(line: Line, seconds: float) -> Entry:
    return {"command": line.spliced, "timeout": seconds}


def _gemini(line: Line, seconds: float) -> Entry:
    # Gemini has no variable for the extension's folder, but lets a handler set one.
    environment = {"PLUGIN_ROOT": "${extensionPath}"}
    return {
        "type": "command",
        "command": line.portable,
        "env": environment,
        "timeout": round(seconds * 1000),
    }


_FLAT = ("copilot", "cursor")
_HANDLERS: dict[str, Callable[[Line, float], Entry]] = {
    "claude": _claude,
    "codex": _codex,
    "copilot": _copilot,
    "cursor": _cursor,
    "gemini": _gemini,
}
