"""A plugin whose hooks are all the puppet, and the strings by which a test moves it."""

import json
from pathlib import Path

from tests.support import write_tree

PUPPET = 'python3 -I -S "${CLAUDE_PLUGIN_ROOT}/puppet.py"'


def group(matcher=None, command=PUPPET, **settings):
    handler = {"type": "command", "command": command, **settings}
    return {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}


def plugin_source(root, hooks, files=None, name="show"):
    """Write a Claude Code plugin with `hooks`, a list of groups by event."""
    manifest = {"name": name, "version": "1.0.0", "description": "Hooks", "author": {"name": "T"}}
    return write_tree(
        root,
        {
            ".claude-plugin/plugin.json": json.dumps(manifest),
            "hooks/hooks.json": json.dumps({"hooks": hooks}, indent=1),
            "puppet.py": Path(__file__).with_name("puppet.py").read_bytes(),
            **(files or {}),
        },
    )


def specific(event, **fields):
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def permission(decision, reason=""):
    return specific("PreToolUse", permissionDecision=decision, permissionDecisionReason=reason)


class Stage:
    def __init__(self, home):
        self._folder = write_tree(home / "puppet", {"log": "", "cues": "[]"})
        self._cues = []

    def cue(self, event, answer="", *, when="", status=0, stderr=""):
        """Answer so at `event`, if the input holds the text `when`. The first such cue wins."""
        cue = {"event": event, "answer": answer, "when": when, "status": status, "stderr": stderr}
        self._cues.append(cue)
        (self._folder / "cues").write_text(json.dumps(self._cues))

    def cue_context(self, event, text, when=""):
        self.cue(event, specific(event, additionalContext=text), when=when)

    def runs(self, *names):
        """The puppet's runs at these events, or at all."""
        runs = map(json.loads, (self._folder / "log").read_text().splitlines())
        return [run for run in runs if not names or run["event"]["hook_event_name"] in names]

    def events(self, *names):
        return [run["event"] for run in self.runs(*names)]
