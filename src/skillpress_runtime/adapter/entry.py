"""The adapter as a process: one event in, one answer out, and always status 0."""

from __future__ import annotations

import os
import sys

from skillpress_runtime.adapter.dispatch import Dispatch
from skillpress_runtime.adapter.processes import Script
from skillpress_runtime.core import light_json

TABLE = "hooks/adapter.json"
"""Where the build lists a bundle's hooks and what the adapter must know of the host."""


def main(root: str, event_name: str, original_path: list[str]) -> None:
    try:
        _answer(root, event_name)
    except Script as raised:
        script = raised
    except Exception as error:
        # Some hosts refuse every tool whose hook fails, so a fault of ours is only shown.
        print(f"The hooks in {root} could not run: {error!r}", file=sys.stderr, flush=True)
        os._exit(0)
    else:
        os._exit(0)  # Tearing the interpreter down would add a tenth to the run.
    script.run(original_path)


def _answer(root: str, event_name: str) -> None:
    raw = light_json.read_event()
    with open(os.path.join(root, TABLE), "rb") as file:
        table = light_json.loads(file.read().decode())
    lines = Dispatch(root, table, event_name).answer(raw)
    try:
        with open(1, "wb") as stdout:
            stdout.write("".join(f"{light_json.dumps(line)}\n" for line in lines if line).encode())
    except OSError:
        return  # The host has stopped listening.
