"""A plugin's commands, agents, hooks and servers, as far as they can be tried by a stranger."""

import re
import shutil
import time

from skillpress.bundle import Bundle, Kind, Outcome
from skillpress.document import Document
from skillpress.lower import syntax
from skillpress.lower.commands import description_of
from skillpress.lower.skills import USER_ONLY
from skillpress.model import PLUGIN_ROOT, Hook, Server
from skillpress.verify.hosts import Host
from skillpress.verify.results import MismatchError, NotRunError, some
from skillpress.verify.rig.sandbox import HostError, last_words
from skillpress.verify.rig.script import Request, Shell, Write, strings
from skillpress.verify.texts import DISTINCT, letters
from skillpress_runtime.adapter.matching import matches
from skillpress_runtime.adapter.processes import Result
from skillpress_runtime.adapter.verdict import Verdict

# The events that every session here goes through, and what their matchers are tested against.
TRIGGERED = {
    "SessionStart": ["startup"],
    "UserPromptSubmit": None,
    "PreToolUse": ["Write", "Bash"],
    "PostToolUse": ["Write", "Bash"],
    "Stop": None,
}
SERVER_PATIENCE = (0, 1, 4)
"""The seconds to wait before each look at a host's tools."""


def kept(bundle: Bundle, kind: Kind) -> list[Outcome]:
    return [o for o in bundle.outcomes if o.kind == kind and o.fate != "dropped"]


def _with_documents(bundle: Bundle, kind: Kind) -> list[tuple[Outcome, Document]]:
    plugin = bundle.plugin
    documents = [part.document for part in plugin.skills]
    documents += [part.document for part in (*plugin.commands, *plugin.agents)]
    by_file = {document.file: document for document in documents}
    return [(outcome, by_file[outcome.place.file]) for outcome in kept(bundle, kind)]


def user_only_skills(bundle: Bundle) -> list[tuple[Outcome, Document]]:
    return [pair for pair in _with_documents(bundle, "skill") if pair[1].is_set(USER_ONLY)]


def commands_of(bundle: Bundle) -> list[tuple[Outcome, Document]]:
    """What a user can type: commands, and the skills that only a user can start."""
    typed = _with_documents(bundle, "command") + user_only_skills(bundle)
    return [pair for pair in typed if pair[1].text_of("user-invocable") != "false"]


def check_commands(host: Host, bundle: Bundle) -> str:
    """Type each one, and look for its text among what is new to the model."""
    commands, blocked = commands_of(bundle), []
    runs_shell = "shell" in bundle.harness.skills.understands
    before = host.prompt("Some commands will follow.").last
    for outcome, document in commands:
        try:
            request = host.command(bundle.plugin.name, outcome.called, "for verify").first
        except HostError as error:
            if not (runs_shell and syntax.SHELL.search(document.body)):
                raise MismatchError(f"`{outcome.name}` to run", f"this: {error}") from None
            blocked.append(outcome.name)
            continue
        news = set(strings(request.body)).difference(strings(before.body))
        if not any(_fixed_words(document) in letters(text) for text in news):
            raise MismatchError(f"the text of `{outcome.name}`", "other text", request)
        before = request
    if blocked:
        raise NotRunError(f"the inline shell of {some(blocked)} does not succeed in the sandbox")
    return f"{len(commands)} expanded"


def _fixed_words(document: Document) -> str:
    """The longest stretch of a prompt that no host fills in."""
    pieces = re.split(r"\n|[$@{][^\s]*", syntax.SHELL.sub("\n", document.body))
    return max(map(letters, pieces), key=len)


def check_agents(host: Host, bundle: Bundle, request: Request) -> str:
    """Hosts list an agent as its name and then its description; a stand-in is a skill."""
    seen, skills = letters(request.text), host.listed_skills(request)
    stand_ins = {listed.folder for listed in bundle.listed if listed.name in skills}
    are_skills = bundle.harness.agents and bundle.harness.agents.dialect == "skill"

    def is_listed(outcome: Outcome, document: Document) -> bool:
        if are_skills:
            return outcome.called in stand_ins
        description = description_of(document).partition("\\")[0]
        return letters(f"{outcome.name} {description}")[:DISTINCT] in seen

    agents = _with_documents(bundle, "agent")
    if missing := [o.name for o, document in agents if not is_listed(o, document)]:
        raise MismatchError(f"{len(agents)} listed", f"no {some(missing)}", request)
    return f"{len(agents)} listed"


def check_hooks(host: Host, bundle: Bundle) -> str:
    """Write a file and run a command: every hook that this concerns must run, and none fail."""
    turn = host.prompt("Leave a note.", Write("note.txt", "A note.\n"), Shell("touch touched"))
    runs = host.hook_runs()
    for run in runs:
        result = Result(run.status, run.stdout.encode(), run.stderr.encode())
        if failure := Verdict.of({"event": run.event}, result, bundle.plugin.name).failure:
            raise MismatchError(f"the {run.event} hook to work", f"this: {last_words(failure)}")
    places = {outcome.place for outcome in kept(bundle, "hook")}
    hooks = [hook for hook in bundle.plugin.hooks if hook.place in places]
    due = {hook.event for hook in hooks if _is_triggered(hook)}
    if not all((host.project / name).exists() for name in ("note.txt", "touched")):
        due.discard("PostToolUse")  # A guard has refused a call.
    ran = {run.event for run in runs}
    if silent := sorted(due - ran):
        raise MismatchError(
            f"hooks to run on {some(sorted(due))}", f"none on {some(silent)}", turn.last
        )
    if not ran & {hook.event for hook in hooks}:
        raise NotRunError("a prompt, a write and a shell command trigger none of them")
    untried = sorted({hook.event for hook in hooks} - ran)
    return f"ran on {some(sorted(ran))}" + (f"; untried on {some(untried)}" if untried else "")


def _is_triggered(hook: Hook) -> bool:
    is_plain = hook.handler.get("type", "command") == "command"
    if (
        hook.event not in TRIGGERED
        or not is_plain
        or {"if", "async", "asyncRewake"} & {*hook.handler}
    ):
        return False
    subjects = TRIGGERED[hook.event]
    return subjects is None or any(matches(hook.matcher or "", subject) for subject in subjects)


def check_servers(host: Host, bundle: Bundle, request: Request) -> str:
    """The host must have got each server's tools. None is called: that could do anything."""
    names = {outcome.name for outcome in kept(bundle, "server")}
    waiting = [server for server in bundle.plugin.servers if server.name in names]
    for seconds in SERVER_PATIENCE:
        if seconds:
            time.sleep(seconds)
            request = host.prompt("Are the tools there yet?").last
        waiting = [s for s in waiting if not host.has_tools_of(bundle.plugin.name, s.name, request)]
        if not (broken := [s.name for s in waiting if _is_self_contained(s, host)]):
            break
    else:
        raise MismatchError("the tools of every server", f"none from {some(broken)}", request)
    if waiting:
        raise NotRunError("a server needs the network, a variable or a program that is not here")
    return f"{len(names)} connected"


def _is_self_contained(server: Server, host: Host) -> bool:
    settings = "\n".join(strings(server.settings))
    command = server.settings.get("command", "")
    has_program = "/" in command or shutil.which(command, path=host.sandbox.env["PATH"])
    needs_variable = re.search(r"\$\{(?!CLAUDE_)[\w.]+\}", settings)
    return PLUGIN_ROOT in settings and bool(has_program) and not needs_variable
