"""A plugin's commands, agents and servers, as far as they can be tried by a stranger."""

import re
import shutil
import time
from collections.abc import Iterable

from skillpress.bundle import Bundle, Kind, Outcome
from skillpress.document import Document, parse_document
from skillpress.files import decode_text
from skillpress.lower import syntax
from skillpress.lower.commands import description_of
from skillpress.model import PLUGIN_ROOT, Hook, Server, Skill
from skillpress.problems import Problems
from skillpress.verify.hosts import Host
from skillpress.verify.results import MismatchError, NotRunError, some
from skillpress.verify.rig.sandbox import HostError
from skillpress.verify.rig.script import Request, strings
from skillpress.verify.texts import DISTINCT, letters

SERVER_PATIENCE = (0, 1, 4)
"""The seconds to wait before each look at a host's tools."""


def kept(bundle: Bundle, kind: Kind) -> list[Outcome]:
    return [o for o in bundle.outcomes if o.kind == kind and o.fate != "dropped"]


def kept_hooks(bundle: Bundle) -> list[Hook]:
    found = {(outcome.place, outcome.name) for outcome in kept(bundle, "hook")}
    return [hook for hook in bundle.plugin.hooks if (hook.place, hook.event) in found]


def kept_servers(bundle: Bundle) -> list[Server]:
    names = {outcome.name for outcome in kept(bundle, "server")}
    return [server for server in bundle.plugin.servers if server.name in names]


def _count(number: int, what: str) -> str:
    return f"{number} {what}" if number else ""


def _with_documents(
    bundle: Bundle, kind: Kind, documents: Iterable[Document]
) -> list[tuple[Outcome, Document]]:
    by_file = {document.file: document for document in documents}
    return [(o, by_file[o.place.file]) for o in kept(bundle, kind) if o.place.file in by_file]


def user_only_skills(bundle: Bundle) -> list[tuple[Outcome, Document]]:
    listed = {listed.folder for listed in bundle.listed}
    documents = [_as_built(bundle, s) for s in bundle.plugin.skills if s.folder not in listed]
    return _with_documents(bundle, "skill", documents)


def _as_built(bundle: Bundle, skill: Skill) -> Document:
    file = bundle.files.get(f"skills/{skill.folder}/SKILL.md")
    if file is None or not skill.is_template:
        return skill.document
    return parse_document(skill.document.file, decode_text(file.read()), Problems())


def commands_of(bundle: Bundle) -> list[tuple[Outcome, Document]]:
    """What a user can type: commands, and the skills that only a user can start."""
    documents = (command.document for command in bundle.plugin.commands)
    typed = _with_documents(bundle, "command", documents) + user_only_skills(bundle)
    return [pair for pair in typed if pair[1].text_of("user-invocable") != "false"]


def check_commands(host: Host, bundle: Bundle) -> str:
    """Type each one, and look for its text among what is new to the model."""
    commands, untried = commands_of(bundle), []
    runs_shell = "shell" in bundle.harness.skills.understands
    before = host.prompt("Some commands will follow.").last
    for outcome, document in commands:
        if not (words := _fixed_words(document)):
            untried.append(outcome.name)
            continue
        try:
            request = host.command(bundle.plugin.name, outcome.called, "for verify").first
        except HostError as error:
            if not (runs_shell and syntax.SHELL.search(document.body)):
                raise MismatchError(f"`{outcome.name}` to run", f"this: {error}") from None
            untried.append(outcome.name)
            continue
        news = set(strings(request.body)).difference(strings(before.body))
        if not any(words in letters(text) for text in news):
            raise MismatchError(f"the text of `{outcome.name}`", "other text", request)
        before = request
    if untried:
        reason = f"there is no fixed text in {some(untried)}, or inline shell that fails here"
        raise NotRunError(reason, _count(len(commands) - len(untried), "expanded"))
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

    agents = _with_documents(bundle, "agent", (agent.document for agent in bundle.plugin.agents))
    if missing := [o.name for o, document in agents if not is_listed(o, document)]:
        raise MismatchError(f"{len(agents)} listed", f"no {some(missing)}", request)
    return f"{len(agents)} listed"


def check_servers(host: Host, bundle: Bundle, request: Request) -> str:
    """The host must have got each server's tools. None is called: that could do anything."""
    servers = waiting = kept_servers(bundle)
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
        reason = "a server needs the network, a variable or a program that is not here"
        raise NotRunError(reason, _count(len(servers) - len(waiting), "connected"))
    return f"{len(servers)} connected"


def _is_self_contained(server: Server, host: Host) -> bool:
    settings = "\n".join(strings(server.settings))
    command = server.settings.get("command", "")
    has_program = "/" in command or shutil.which(command, path=host.sandbox.env["PATH"])
    needs_variable = re.search(r"\$\{(?!CLAUDE_)[\w.]+\}", settings)
    return PLUGIN_ROOT in settings and bool(has_program) and not needs_variable
