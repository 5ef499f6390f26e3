"""Agents. A limit on an agent's tools may get narrower on the way, but never wider."""

import re
from collections.abc import Callable, Mapping

from skillpress.bundle import Bundle
from skillpress.document import Document, markdown
from skillpress.files import text_file
from skillpress.lower import syntax
from skillpress.lower.commands import description_of, stand_in
from skillpress.lower.skills import SKILL_PATH, UNENFORCED, add_skill
from skillpress.model import PLUGIN_ROOT, Prompt

_READING_TOOLS = ["Read", "Grep", "Glob", "WebFetch", "WebSearch"]
_TOOL = re.compile(r"[\w*-]+(?:\([^)]*\))?")
_MCP_TOOL = re.compile(r"mcp__(?:plugin_[^_]+_)?(.+?)__(.+)")
# What changes how an agent behaves, and so is worth a word when it is lost.
_BEHAVIOUR = ("model", "effort", "skills", "maxTurns", "memory", "isolation", "is_background")
_CURSOR_MODELS = ("inherit", "fast")


def lower_agent(bundle: Bundle, agent: Prompt) -> None:
    facts, document = bundle.harness.agents, agent.document
    name = document.name or agent.name.replace("/", "-")
    if facts is None:
        bundle.drop("agent", name, document.place(), "plugins have no agents here")
        return
    changes = []
    is_enforced = facts.dialect == "claude" or facts.tools or not _is_limited(document)
    if facts.dialect == "cursor" and not _has_tool_list(document):
        is_enforced = True
    if not is_enforced:
        if not bundle.plugin.ships_unenforced:
            reason = f"its tool limit cannot be enforced; {UNENFORCED}"
            bundle.drop("agent", name, document.place("tools"), reason)
            return
        changes.append("its tool limit is not enforced")
    if facts.dialect == "skill":
        _as_skill(bundle, name, document, changes)
    else:
        changes += _WRITERS[facts.dialect](bundle, name, agent)
        bundle.keep("agent", name, document.place(), changes)


def _is_limited(document: Document) -> bool:
    return _has_tool_list(document) or document.is_set("readonly")


def _has_tool_list(document: Document) -> bool:
    return _allowed(document) is not None or bool(_tools(document, "disallowedTools"))


def _tools(document: Document, key: str) -> list[str]:
    return _TOOL.findall(document.text_of(key))


def _allowed(document: Document) -> list[str] | None:
    tools = _tools(document, "tools")
    return tools if document.text_of("tools") and "*" not in tools else None


def _limit(bundle: Bundle, document: Document) -> tuple[list[str] | None, list[str]]:
    """The host's tools that the agent may use, None for all, and what was lost."""
    facts = bundle.harness.agents
    if facts is None or not _is_limited(document):
        return None, []
    allowed = _allowed(document)
    if allowed is None:
        allowed = _READING_TOOLS if document.is_set("readonly") else list(facts.tools)
    forbidden = {tool.partition("(")[0] for tool in _tools(document, "disallowedTools")}
    # One tool of the host can stand for several of Claude Code's.
    barred = {facts.tools.get(tool) for tool in forbidden}
    named: dict[str, str | None] = {}
    for tool in allowed:
        if (mcp := _MCP_TOOL.fullmatch(tool)) and facts.mcp_tool:
            named[tool] = facts.mcp_tool.replace("{server}", mcp[1]).replace("{tool}", mcp[2])
        else:
            named[tool] = facts.tools.get(tool)
    kept = [n for t, n in named.items() if n and n not in barred and not _overlaps(t, forbidden)]
    lost = [tool for tool, name in named.items() if name is None]
    return list(dict.fromkeys(kept)), [f"it goes without {', '.join(lost)}"] if lost else []


def _overlaps(tool: str, others: set[str]) -> bool:
    """An MCP server's name, with or without `__*`, stands for all of its tools."""
    stems = [f"{name.removesuffix('__*')}__" for name in (tool, *others)]
    return any(stem.startswith(stems[0]) or stems[0].startswith(stem) for stem in stems[1:])


def _left_behind(document: Document, carried: tuple[str, ...] = ()) -> list[str]:
    lost = [key for key in _BEHAVIOUR if document.text_of(key) not in ("", "inherit")]
    lost = [f"`{key}`" for key in lost if key not in carried]
    return [f"{', '.join(lost)} does not carry over"] if lost else []


def _prompt(bundle: Bundle, document: Document, understood: tuple[str, ...] = ()) -> str:
    """Claude Code fills in an agent's variables, and nothing else."""
    variables = [f for f in syntax.features_of(document) if f.isupper() and f not in understood]
    root = bundle.harness.skills.root or f"the folder of the `{bundle.plugin.name}` plugin"
    advice = syntax.explain(document, variables, plugin=bundle.plugin.name, root=root)
    return document.body.rstrip("\n") + advice if advice else document.body


def _as_skill(bundle: Bundle, name: str, document: Document, changes: list[str]) -> None:
    folder = bundle.free_name(SKILL_PATH, _slug(name), "agent")
    body = (
        "Hand this role, with the task, to a subagent. If you cannot start one, take it yourself.\n"
        f"\n{document.body.lstrip()}"
    )
    fields: dict[str, object] = {"name": folder, "description": description_of(document)}
    changes = ["a skill stands in for it", *changes, *_left_behind(document)]
    add_skill(bundle, "agent", name, folder, stand_in(bundle, document, fields, body), changes)


def _claude(bundle: Bundle, name: str, agent: Prompt) -> list[str]:
    document, changes = agent.document, []
    if document.is_set("readonly") and _allowed(document) is None:
        document = document.with_field("tools", ", ".join(_READING_TOOLS))
        changes.append("`readonly` became a list of tools")
    if document.text_of("model") == "fast":
        document = document.with_field("model", None)
        changes.append("`model` does not carry over")
    bundle.add(f"agents/{agent.name}.md", document.as_file)
    return changes


def _cursor(bundle: Bundle, name: str, agent: Prompt) -> list[str]:
    document, allowed = agent.document, _allowed(agent.document)
    only_reads = allowed is not None and set(allowed) <= set(_READING_TOOLS)
    has_model = document.text_of("model") in _CURSOR_MODELS
    fields = {
        "model": document.text_of("model") if has_model else None,
        "readonly": document.is_set("readonly") or only_reads or None,
        "is_background": document.is_set("is_background") or None,
    }
    _write(bundle, name, document, fields, _prompt(bundle, document))
    return _left_behind(document, ("is_background", "model" if has_model else ""))


def _copilot(bundle: Bundle, name: str, agent: Prompt) -> list[str]:
    document = agent.document
    tools, lost = _limit(bundle, document)
    fields = {"tools": tools, "skills": _tools(document, "skills") or None}
    _write(bundle, name, document, fields, _prompt(bundle, document))
    return lost + _left_behind(document, ("skills",))


def _gemini(bundle: Bundle, name: str, agent: Prompt) -> list[str]:
    document, root = agent.document, bundle.harness.skills.root or PLUGIN_ROOT
    tools, lost = _limit(bundle, document)
    turns = document.text_of("maxTurns")
    # Gemini takes any other ${word} for a missing input, and refuses to start the agent.
    body = re.sub(r"\$\{(?!CLAUDE_PLUGIN_ROOT\})(\w+)\}", r"$\\{\1}", document.body)
    changes = ["`${...}` in its text was escaped"] if body != document.body else []
    body = _prompt(bundle, document.with_body(body.replace(PLUGIN_ROOT, root)))
    fields = {"tools": tools, "max_turns": int(turns) if turns.isdecimal() else None}
    _write(bundle, name, document, fields, body)
    return [
        "its frontmatter was rewritten",
        *changes,
        *lost,
        *_left_behind(document, ("maxTurns",)),
    ]


def _opencode(bundle: Bundle, name: str, agent: Prompt) -> list[str]:
    document = agent.document
    tools, lost = _limit(bundle, document)
    entry: dict[str, object] = {
        "description": description_of(document),
        "mode": "subagent",
        "prompt": _prompt(bundle, document, ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR")),
    }
    if tools is not None:
        entry["permission"] = {"*": "deny"} | dict.fromkeys(tools, "allow")
    bundle.manifest.setdefault("agent", {})[_slug(name)] = entry
    return ["the plugin registers it", *lost, *_left_behind(document)]


def _write(
    bundle: Bundle, name: str, document: Document, fields: Mapping[str, object], body: str
) -> None:
    head = {"name": _slug(name), "description": description_of(document), **fields}
    stem = document.file.rpartition("/")[2].partition(".")[0]
    path = bundle.free_name("agents/{}.md", stem, "agent")
    bundle.add(f"agents/{path}.md", text_file(markdown(head, body)))


def _slug(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name.lower()).strip("-") or "agent"


_WRITERS: dict[str, Callable[[Bundle, str, Prompt], list[str]]] = {
    "claude": _claude,
    "copilot": _copilot,
    "cursor": _cursor,
    "gemini": _gemini,
    "opencode": _opencode,
}
