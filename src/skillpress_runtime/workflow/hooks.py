"""The plugin's hooks, in Claude Code's dialect.

They run on every prompt and every write, so each imports only what it needs, and in the usual
case none writes to the store.
"""

from __future__ import annotations

import os

from skillpress_runtime.core import light_json
from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.workflow.project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from skillpress_runtime.core.light_json import Json
    from skillpress_runtime.workflow.session import Session

    Handler = Callable[[Session, Json], Json]

# Seconds to wait for a locked store before letting the user's work go on.
PATIENCE = 2


def main() -> int:
    event: Json = {}
    try:
        event = {**light_json.read_event()}
        answer = respond(event)
    except Exception as failure:  # whatever went wrong, it must not block the user
        cause = failure if isinstance(failure, (Refusal, OSError)) else repr(failure)
        problem = f"The workflow is not being enforced: {cause}"
        prompted = event.get("hook_event_name") == "UserPromptSubmit" and not event.get("agent_id")
        answer = _answer(event, shown=problem, context=f"{problem} Tell the user." * prompted)
    if answer:
        print(light_json.dumps(answer), flush=True)
    os._exit(0)  # tearing the interpreter down would add a tenth to the run


def respond(event: Json) -> Json:
    project = _project(event)
    name = event["hook_event_name"]
    if name == "PreToolUse":
        return _before_tool(project, event)
    if event.get("agent_id"):
        return {}
    return _in_session(project, event, _HANDLERS[name])


def _project(event: Json) -> Project:
    # `cwd` follows the agent's shell, perhaps into another repository.
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or event["cwd"]
    project = Project(folder)
    if project.checkout or os.path.isdir(folder):
        return project
    # The session began in a worktree, which was removed when its work was finished.
    project = Project(event["cwd"])
    if not os.path.exists(project.store_file):
        raise Refusal(f"{folder} is gone. Start a session in the main checkout to go on.")
    return project


def _in_session(project: Project, event: Json, handle: Handler) -> Json:
    from skillpress_runtime.workflow.session import Session
    from skillpress_runtime.workflow.store import open_workflow_store

    id = event["session_id"]
    with open_workflow_store(project, PATIENCE) as store:
        session = Session.find(store, id)
        if session is None and event.get("agent_id"):
            return {}
        return handle(session or Session.start(store, id, project.folder), event)


def _on_prompt(session: Session, event: Json) -> Json:
    from skillpress_runtime.workflow.briefing import catch_up
    from skillpress_runtime.workflow.user_commands import carry_out, find_command

    session.update(folder=session.project.folder, reminders=0)
    lines = []
    try:
        session.follow_machine_file()
    except Refusal as refusal:
        lines.append(f"{refusal}\nThis session keeps the workflow that it had.")
    if command := find_command(event["prompt"]):
        lines.append(carry_out(session, *command))
    shown = "\n".join(filter(None, [session.take_notice(), *lines]))
    context = [f"From the workflow plugin, to pass on to the user:\n{shown}"] if shown else []
    if not session.free:
        context.append(catch_up(session))
    return _answer(event, shown=shown, context="\n\n".join(context))


def _after_compaction(session: Session, event: Json) -> Json:
    """The turn may go on with no prompt to carry the text."""
    from skillpress_runtime.workflow.briefing import catch_up

    if event.get("source") != "compact":
        return {}
    session.update(knows_rules=False, knows_skill=False)
    return {} if session.free else _answer(event, context=catch_up(session))


def _on_stop(session: Session, event: Json) -> Json:
    from skillpress_runtime.workflow.briefing import status
    from skillpress_runtime.workflow.moves import MAX_REMINDERS

    answer = _answer(event, shown=session.take_notice())
    working = session.current.kind in ("execution", "gate") and not session.at_entry
    # The host wakes the agent when a subagent ends. A shell in the background may never end.
    waiting = any(task.get("type") == "subagent" for task in event.get("background_tasks") or ())
    if session.free or not working or waiting or session.reminders >= MAX_REMINDERS:
        return answer
    session.update(reminders=session.reminders + 1)
    reason = (
        f"The work is not finished. {status(session)} Carry on; or, if you need the user or "
        "cannot go on, call release_stop_block with the reason."
    )
    return {**answer, "decision": "block", "reason": reason}


def _before_tool(project: Project, event: Json) -> Json:
    from skillpress_runtime.workflow import guard

    tool, arguments = event["tool_name"], event["tool_input"]
    folder = event.get("cwd") or project.folder
    if objection := guard.objection(project, folder, tool, arguments):
        return _deny(objection)
    if guard.written_file(folder, tool, arguments):
        return _in_session(project, event, _before_write)
    return {}


def _before_write(session: Session, event: Json) -> Json:
    from skillpress_runtime.workflow.guard import written_file

    folder = event.get("cwd") or session.project.folder
    path = os.path.realpath(written_file(folder, event["tool_name"], event["tool_input"]))
    root = session.project.root_of(path)
    if root is None:
        return {}
    document = session.machine.is_document(os.path.relpath(path, root).replace(os.sep, "/"))
    subagent = bool(event.get("agent_id"))
    writes = session.current.writes
    exempt = session.free or (subagent and session.at_entry)
    if exempt or writes == "all" or (writes == "documents" and document):
        if not (document or subagent):
            session.note_edit(root)
        return {}
    if subagent:
        return _deny(f"The workflow's `{session.state}` state forbids writing {path}. Report that.")
    from skillpress_runtime.workflow.briefing import status

    return _deny(f"{path} cannot be written yet. {session.notice}{status(session)}")


_HANDLERS = {
    "UserPromptSubmit": _on_prompt,
    "SessionStart": _after_compaction,
    "Stop": _on_stop,
}


def _deny(reason: str) -> Json:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def _answer(event: Json, shown: str = "", context: str = "") -> Json:
    answer: Json = {"systemMessage": shown} if shown else {}
    if context:
        name = event["hook_event_name"]
        answer["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": context}
    return answer
