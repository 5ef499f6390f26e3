"""Adding text to a prompt in Copilot, which keeps only the last prompt hook's context.

The bootstrap hook and the adapter both use this, from their own copies.
"""

from __future__ import annotations

import json
import os
import time

KEPT_SECONDS = 600


def with_additions(event: dict[str, object], text: str) -> str:
    """Copilot's prompt, with `text` and with all that other plugins have added to it so far.

    Each plugin is shown the bare prompt and only the last answer counts, so they share a file.
    """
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
            if time.time() - entry.stat().st_mtime > KEPT_SECONDS:
                os.remove(entry)
    except OSError:
        pass  # This plugin's own text still arrives.
    return f"{event['transformedPrompt']}{additions.decode(errors='replace')}"


def whole_event(start: bytes) -> dict[str, object]:
    """A long prompt arrives in pieces, on a stdin that may never be closed."""
    while True:
        try:
            return {**json.loads(start)}
        except ValueError:
            if not (more := os.read(0, 1 << 20)):
                raise
            start += more
