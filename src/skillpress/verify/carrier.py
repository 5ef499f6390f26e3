"""The bootstrap as it leaves the bundle: the hook run the way its host runs it, or the file."""

import json
import uuid
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from skillpress.bundle import Bundle
from skillpress.files import map_texts
from skillpress.harness import BootstrapFacts
from skillpress.verify.files import read_object
from skillpress.verify.results import MismatchError, NotRunError, some
from skillpress.verify.rig.sandbox import Sandbox, last_words
from skillpress.verify.rig.script import Json
from skillpress.verify.texts import expect_one_bootstrap
from skillpress_runtime.adapter.matching import matches


class Habits(Struct, frozen=True):
    """How the hosts of one dialect start a hook. Texts are formats of root, data, project, id."""

    shell: str
    cwd: str
    variables: dict[str, str]
    event: Json
    command_key: str = "command"
    timeout_key: str = "timeout"
    ticks_per_second: int = 1


_EVENT = {"session_id": "{id}", "cwd": "{project}", "hook_event_name": "SessionStart"}
_STARTUP = {**_EVENT, "transcript_path": "{data}/transcript.jsonl", "source": "startup"}
_PLUGIN = {"CLAUDE_PLUGIN_ROOT": "{root}", "CLAUDE_PLUGIN_DATA": "{data}"}
_PROJECT = {"CLAUDE_PROJECT_DIR": "{project}"}
HABITS = {
    "claude": Habits("sh", "{project}", {**_PLUGIN, **_PROJECT, "CLAUDECODE": "1"}, _STARTUP),
    "codex": Habits(
        "bash", "{project}", {**_PLUGIN, "PLUGIN_ROOT": "{root}", "PLUGIN_DATA": "{data}"}, _STARTUP
    ),
    "copilot": Habits(
        "bash",
        "{root}",
        {**_PLUGIN, **_PROJECT, "PLUGIN_ROOT": "{root}", "COPILOT_CLI": "1"},
        {"sessionId": "{id}", "cwd": "{project}", "source": "new"},
        command_key="bash",
        timeout_key="timeoutSec",
    ),
    "cursor": Habits(
        "sh",
        "{root}",
        {**_PROJECT, "CLAUDE_PLUGIN_ROOT": "{root}", "CURSOR_PLUGIN_ROOT": "{root}"},
        {
            "conversation_id": "{id}",
            "session_id": "{id}",
            "hook_event_name": "sessionStart",
            "workspace_roots": ["{project}"],
        },
    ),
    "gemini": Habits("bash", "{project}", _PROJECT, _STARTUP, ticks_per_second=1000),
}


def check_carrier(bundle: Bundle, folder: Path, sandbox: Sandbox) -> str:
    facts = bundle.harness.bootstrap
    assert facts is not None
    if facts.carrier == "manifest":
        raise NotRunError("the host reads the skill for itself")
    if facts.carrier == "hook":
        texts = [_context(answer, facts) for answer in _run_hooks(bundle, facts, folder, sandbox)]
    else:
        file = folder / facts.path
        texts = [file.read_text(encoding="utf-8")] if file.exists() else []
    for size in map(facts.measure, texts):
        if facts.limit and size > facts.limit:
            raise MismatchError(f"at most {facts.limit:,} {facts.unit_name}", f"{size:,}")
    return expect_one_bootstrap(bundle, "\n".join(texts))


def _run_hooks(
    bundle: Bundle, facts: BootstrapFacts, root: Path, sandbox: Sandbox
) -> Iterator[str]:
    """What each generated session-start handler prints."""
    assert bundle.harness.hooks is not None
    habits = HABITS[bundle.harness.hooks.dialect]
    names = {"root": root, "data": sandbox.home / "data", "project": sandbox.project}

    def fill(text: str) -> str:
        return text.replace("${extensionPath}", "{root}").format(**names, id=uuid.UUID(int=1))

    entries = read_object(root / bundle.harness.hooks.path)["hooks"].get(facts.event, [])
    entries = [entry for entry in entries if matches(entry.get("matcher", ""), "startup")]
    for handler in (handler for entry in entries for handler in entry.get("hooks", [entry])):
        if "/session_start.py" not in (line := handler.get(habits.command_key, "")):
            continue
        done = sandbox.run(
            habits.shell,
            "-c",
            line,
            stdin=json.dumps(map_texts(habits.event, fill)) + "\n",
            cwd=Path(fill(habits.cwd)),
            env=map_texts(habits.variables | handler.get("env", {}), fill),
            seconds=handler.get(habits.timeout_key, 0) / habits.ticks_per_second,
            check=False,
        )
        if done.status:
            seen = f"status {done.status}: {last_words(done.stderr)}"
            raise MismatchError("the hook to exit with 0", seen)
        yield done.stdout


def _context(printed: str, facts: BootstrapFacts) -> str:
    """The text in a hook's answer, which must have the host's field and no other."""
    try:
        answer = json.loads(printed)
    except ValueError:
        raise MismatchError("the hook to print JSON", repr(printed[:80])) from None
    fields = dict(_flatten(answer))
    # Claude Code and Codex discard the nested form unless it names its event.
    nested = facts.field.startswith("hookSpecificOutput.")
    wanted = {"hookSpecificOutput.hookEventName": "SessionStart"} if nested else {}
    text = fields.get(facts.field)
    if not isinstance(text, str) or fields != {**wanted, facts.field: text}:
        raise MismatchError(f"only {some([*wanted, facts.field])}", some(fields) or "no field")
    return text


def _flatten(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten(item, f"{path}.{key}" if path else key)
    else:
        yield path, value
