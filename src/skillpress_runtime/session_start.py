"""Put the bootstrap skill into the model's context.

    session_start.py [HARNESS [MOMENT]]

`session_start.txt`, beside this file, holds the skill's path and then the text around it.
Every session waits for this script, so it leaves out `json`, `os` and `re` where it can:
together they take longer to import than the interpreter takes to start.
"""

import _thread
import sys
from _json import encode_basestring_ascii as quote

SKILL_MARK = "<!-- skill -->"
CLAUDE_FIELD = "hookSpecificOutput.additionalContext"
# A harness that is not listed passes its field's dotted path in place of its name.
FIELDS = {
    "claude": CLAUDE_FIELD,
    "codex": CLAUDE_FIELD,
    "copilot": "additionalContext",
    "cursor": "additional_context",
}


def wrap(wrapper: str, skill: str) -> str:
    """The skill's body, without its frontmatter, in the wrapper's marked place."""
    lines = skill.lstrip().split("\n")
    fences = [number for number, line in enumerate(lines) if line.rstrip() == "---"]
    if len(fences) > 1 and fences[0] == 0:
        del lines[: fences[1] + 1]
    return wrapper.replace(SKILL_MARK, "\n".join(lines).strip(), 1).strip()


def answer(field: str, context: str) -> bytes:
    """One line of JSON with one field. It is ASCII, which no code page can garble."""
    value = quote(context)
    for key in reversed(field.split(".")):
        event = '"hookEventName":"SessionStart",' if field.endswith(f"Output.{key}") else ""
        value = f"{{{event}{quote(key)}:{value}}}"
    return f"{value}\n".encode()


def read_text(path: str) -> str:
    with open(path, "rb") as file:
        return file.read().decode().removeprefix("\ufeff").replace("\r\n", "\n")


def read_context() -> str:
    here = __file__.removesuffix("session_start.py")
    try:
        skill_path, _, wrapper = read_text(f"{here}session_start.txt").partition("\n")
        return wrap(wrapper, read_text(f"{here}../{skill_path}"))
    except (OSError, UnicodeDecodeError) as error:
        return f"A plugin could not read its bootstrap skill ({error}). Tell the user to reinstall."


def read_event() -> bytes:
    """Wait a moment for stdin: Codex fails a hook that leaves early, and some hosts never write."""
    lines = []
    arrived = _thread.allocate_lock()
    arrived.acquire()

    def read() -> None:
        lines.append(open(0, "rb", buffering=0, closefd=False).read(1 << 16))  # noqa: SIM115
        arrived.release()

    _thread.start_new_thread(read, ())
    arrived.acquire(timeout=0.25)
    return b"".join(lines)


def is_due(moment: str, event: bytes) -> bool:
    """For a host with no event after compaction: `compact` leaves a note, `turn` acts on it."""
    import os

    # The id comes first, and the rest of a large event has not been read.
    session = event.partition(b'"sessionId"')[2].split(b'"')[1:2] or [b""]
    folder = os.environ.get("CLAUDE_PLUGIN_DATA") or os.path.expanduser("~/.cache/skillpress")
    note = os.path.join(folder, f"compacted-{session[0].hex()}")
    try:
        if moment == "compact":
            os.makedirs(folder, exist_ok=True)
            open(note, "wb").close()
        else:
            os.remove(note)
    except OSError:
        return moment == "start"
    return moment != "compact"


def harness_from_environment() -> str:
    from os import environ

    if environ.get("CURSOR_PLUGIN_ROOT"):
        return "cursor"
    if environ.get("CLAUDE_PLUGIN_ROOT") and not environ.get("COPILOT_CLI"):
        return "claude"
    return "copilot"


def main(harness: str = "", moment: str = "") -> None:
    event = read_event() if harness else b""
    if moment and not is_due(moment, event):
        return
    harness = harness or harness_from_environment()
    try:
        with open(1, "wb") as stdout:
            stdout.write(answer(FIELDS.get(harness, harness), read_context()))
    except OSError:
        pass  # The host has stopped listening.


if __name__ == "__main__":
    main(*sys.argv[1:3])
    # Tearing the interpreter down would add a tenth to the run.
    __import__("nt" if sys.platform == "win32" else "posix")._exit(0)
