"""A toolbox with one of everything, run as a script by the tests of the operation layer."""

from __future__ import annotations

import os
import subprocess
import sys
from typing import Literal

from skillpress_runtime.core import command_line
from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.core.operations import Command, Reply, Toolbox

toolbox = Toolbox("sample", server="samples", instructions="Use these to test.")


@toolbox.operation(effect="reads")
def echo_back(
    word: str,
    other: str | None = None,
    *,
    times: int = 1,
    tone: Literal["soft", "loud"] = "soft",
    tags: list[str] | None = None,
    dry_run: bool = False,
    workspace: str,
) -> Reply:
    """Return the arguments.

    All of
    them.

    Args:
        word: Any word,
            even: 100%.
        other: Another.
        times: A number.
        tone: A choice.
        tags: A list.
        dry_run: A flag.
    """
    return locals()


@toolbox.operation(effect="destroys", open_world=True)
def misbehave(how: Literal["refuse", "crash", "litter"]) -> Reply:
    """Go wrong.

    Args:
        how: In which way.
    """
    if how == "refuse":
        raise Refusal("No. Try tomorrow.", retry="tomorrow")
    if how == "crash":
        raise KeyError("oops")
    print("litter", flush=True)
    subprocess.run("echo litter; cat", shell=True)
    return {"done": True}


@toolbox.operation(effect="adds")
def wait_for(pipe: str) -> Reply:
    """Block until someone writes to a named pipe.

    Args:
        pipe: Its path.
    """
    with open(pipe) as file:
        return {"read": file.read()}


@toolbox.operation(effect="adds", tool=False, exit_status=lambda reply: len(reply["command"]))
def run(command: Command, *, session: str) -> Reply:
    """Take a command.

    Args:
        command: Its words.
        session: A required option.
    """
    return locals()


@toolbox.prompt("greeting")
def greeting(name: str, *, workspace: str) -> str:
    """Greet someone.

    Args:
        name: Whom.
    """
    return f"Hello {name} in {os.path.basename(workspace)}"


if __name__ == "__main__":
    sys.exit(command_line.run(toolbox, sys.argv[1:]))
