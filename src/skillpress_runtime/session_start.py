"""Put the bootstrap skill into the model's context.

    session_start.py [HARNESS [MOMENT NOTES_FOLDER]]

`session_start.txt`, beside this file, holds the skill's path and then the text around it.
Every session waits for this script, so it leaves out `json`, `os` and `re` where it can:
together they take longer to import than the interpreter takes to start.
"""

import _thread
import sys
from _json import encode_basestring_ascii as quote

system = __import__("nt" if sys.platform == "win32" else "posix")  # What `os` is made of.

SKILL_MARK = "<!-- skill -->"
ADDITIONS_KEPT_SECONDS = 600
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
        if key == "hookSpecificOutput":
            value = '{"hookEventName":"SessionStart",' + value[1:]
        value = "{" + quote(key) + ":" + value + "}"
    return value.encode() + b"\n"


def read_text(path: str) -> str:
    with open(path, "rb") as file:
        return file.read().decode().removeprefix("\ufeff").replace("\r\n", "\n")


def read_context() -> str:
    here = __file__.removesuffix("session_start.py")
    try:
        skill_path, _, wrapper = read_text(here + "session_start.txt").partition("\n")
        return wrap(wrapper, read_text(here + "../" + skill_path))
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


def is_due(moment: str, folder: str, event: bytes) -> bool:
    """Where compaction can go unanswered: `compact` leaves a note, and other moments act on it."""
    session = event.replace(b'"session_id"', b'"sessionId"').partition(b'"sessionId"')[2]
    session = session.partition(b",")[0]
    note = folder + "/compacted-" + session.strip(b' :"}\n').hex()
    try:
        if moment == "compact":
            __import__("os").makedirs(folder, exist_ok=True)
            open(note, "wb").close()
        else:
            system.remove(note)
    except OSError:
        return moment == "start"
    return moment != "compact"


def with_additions(event: "dict[str, object]", text: str) -> str:
    """Copilot's prompt, with `text` and with all that other plugins have added to it so far.

    Each plugin is shown the bare prompt and only the last answer counts, so they share a file.
    """
    import os
    import time

    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.path.join(cache, "skillpress", "prompt-additions-1")
    name = f"{event['sessionId']} {event.get('timestamp')}".encode().hex()
    additions = f"\n\n{text}".encode(errors="replace")
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        with open(os.path.join(folder, name), "a+b") as file:
            file.write(additions)
            file.seek(0)
            additions = file.read()
        for entry in list(os.scandir(folder)):
            if time.time() - entry.stat().st_mtime > ADDITIONS_KEPT_SECONDS:
                os.remove(entry)
    except OSError:
        pass  # This plugin's own text still arrives.
    return f"{event['transformedPrompt']}{additions.decode(errors='replace')}"


def extend_prompt(event: bytes, context: str) -> bytes:
    """Copilot keeps only the last prompt hook's context, so ours joins the prompt after them."""
    import json

    while True:
        try:
            fields = json.loads(event)
        except ValueError:
            if not (more := system.read(0, 1 << 20)):
                return b""
            event += more
        else:
            return answer("modifiedTransformedPrompt", with_additions(fields, context))


def harness_from_environment() -> str:
    from os import environ

    if environ.get("CURSOR_PLUGIN_ROOT"):
        return "cursor"
    if environ.get("CLAUDE_PLUGIN_ROOT") and not environ.get("COPILOT_CLI"):
        return "claude"
    return "copilot"


def main(harness: str = "", moment: str = "", folder: str = "") -> None:
    event = read_event() if harness else b""
    if moment and not is_due(moment, folder, event):
        return
    harness = harness or harness_from_environment()
    field, context = FIELDS.get(harness, harness), read_context()
    line = extend_prompt(event, context) if moment == "prompt" else answer(field, context)
    try:
        with open(1, "wb") as stdout:
            stdout.write(line)
    except OSError:
        pass  # The host has stopped listening.


if __name__ == "__main__":
    main(*sys.argv[1:4])
    # Tearing the interpreter down would add a tenth to the run.
    system._exit(0)
