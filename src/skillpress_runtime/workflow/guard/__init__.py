"""What no tool call may do in any state: write to the store, or pass itself off as the user."""

from __future__ import annotations

import os

from skillpress_runtime.workflow.guard.area import Area
from skillpress_runtime.workflow.project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from skillpress_runtime.core.light_json import Json

FILE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")
HOSTS = ("claude", "codex", "copilot", "cursor-agent", "gemini")

HANDS_OFF = (
    "This would write to .skillpress/, the workflow's own record. Read it with get_state and "
    "list_history, and change it with classify_request, transition_state and resume_work. If "
    "the command was meant for other files, have it leave .skillpress out."
)
NOT_THE_USER = "The workflow's `free` and `rollback` commands are the user's to type. Ask them."


def objection(project: Project, folder: str, tool: str, arguments: Json) -> str | None:
    """Why the call must not run, or None."""
    area = Area(project)
    if tool in FILE_TOOLS:
        return HANDS_OFF if area.holds(written_file(folder, tool, arguments)) else None
    if tool not in SHELL_TOOLS:
        # A prompt that the model schedules reaches the prompt hook exactly as a typed one does.
        return NOT_THE_USER if _any_is_user_command(arguments.values()) else None
    from skillpress_runtime.workflow.guard.programs import READERS, writes
    from skillpress_runtime.workflow.guard.unwrap import commands_in

    for command in commands_in(arguments.get("command") or "", folder, area):
        if writes(command, area):
            return HANDS_OFF
        if command.words[-2:] == ["workflow", "hook"] and command.program not in READERS:
            return NOT_THE_USER
        if command.program in HOSTS and _any_is_user_command(
            [command.input, *command.words, *command.values("--prompt")]
        ):
            return NOT_THE_USER
    return None


def written_file(folder: str, tool: str, arguments: Json) -> str:
    """The absolute path that a file tool writes; empty for any other call."""
    path = arguments.get("file_path") or arguments.get("notebook_path")
    return os.path.join(folder, os.path.expanduser(path)) if path and tool in FILE_TOOLS else ""


def _any_is_user_command(values: Iterable[object]) -> bool:
    from skillpress_runtime.workflow.user_commands import find_command

    return any(isinstance(value, str) and find_command(value) for value in values)
