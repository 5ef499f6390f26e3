"""A plugin's commands, agents, hooks and servers, from where its manifest puts them."""

import posixpath
from collections.abc import Iterator
from typing import Any

from skillpress.document import Document, parse_document
from skillpress.files import join, map_texts, relative_to
from skillpress.load.json_file import JsonObject, as_list, as_object, read_json
from skillpress.load.manifests import CLAUDE, CODEX, CURSOR
from skillpress.load.outline import Outline
from skillpress.load.screens import excluding
from skillpress.load.tree import Tree
from skillpress.model import PLUGIN_ROOT, Extra, Hook, Prompt, Server
from skillpress.problems import Place, refuse

# By manifest, the components that only its host knows: the manifest's key, and the usual path.
_EXTRAS: dict[str, dict[str, str | None]] = {
    CLAUDE: {
        "lspServers": ".lsp.json",
        "outputStyles": "output-styles",
        "monitors": "monitors/monitors.json",
        "workflows": "workflows",
        "settings": "settings.json",
        "userConfig": None,
        "channels": None,
        "dependencies": None,
    },
    CODEX: {"apps": ".app.json"},
    CURSOR: {"rules": "rules", "variables": None},
}
_OWN_METADATA = {CURSOR: ("publisher", "tags", "minClientVersions")}
_TEXT_SETTINGS = ("command", "url", "cwd", "type")


class ComponentReader:
    def __init__(self, tree: Tree, outline: Outline) -> None:
        self.tree, self.outline = tree, outline
        self.root = outline.root or ""
        self.consumed: dict[str, str] = {}
        """The files that do not ship as they are, and why."""

    def prompts(self, kind: str) -> list[Prompt]:
        """`commands` or `agents`. Paths in a manifest take the place of the usual folder."""
        if self.outline.root is None:
            return []
        usual = join(self.root, kind)
        screen = excluding(self.outline.settings.exclude or [], self.root)
        starts, found = [], dict[str, Prompt]()
        for value, place in self.outline.declared(kind):
            for item in as_list(value):
                with self.tree.problems.collecting():
                    if isinstance(item, JsonObject):
                        found |= {p.name: p for p in self._inline_prompts(item)}
                    else:
                        starts.append(self.tree.locate(self.root, str(item), place))
        if self.outline.declared(kind):
            for path in self.tree.paths(usual, screen):
                if path.endswith(".md"):
                    self.consumed[path] = "its manifest does not list it"
        else:
            starts = [usual]
        for start in starts:
            for path in self.tree.paths(start, screen):
                if path.endswith(".md") and not self._is_readme(path):
                    name = relative_to(start, path) or posixpath.basename(path)
                    name = name.removesuffix(".md").removesuffix(".agent")
                    with self.tree.problems.collecting():
                        self._add_prompt(found, name, path)
        return [found[name] for name in sorted(found)]

    def _is_readme(self, path: str) -> bool:
        if is_readme := posixpath.basename(path) == "README.md":
            self.consumed[path] = "hosts would take it for a command or an agent"
        return is_readme

    def _add_prompt(self, found: dict[str, Prompt], name: str, path: str) -> None:
        if name in found and found[name].document.file != path:
            cause = f"{found[name].document.file} is also called `{name}`."
            raise refuse("duplicate-name", Place(path), cause, "Rename one of them.")
        if document := self._document(path):
            found[name] = Prompt(name, document)

    def _document(self, path: str) -> Document | None:
        self.consumed[path] = ""
        text = self.tree.text(path)
        return None if text is None else parse_document(path, text, self.tree.problems)

    def _inline_prompts(self, table: JsonObject) -> Iterator[Prompt]:
        """A manifest can name each command, with its `source` file or its `content`."""
        for name, value in table.items():
            spec = as_object(value, table.place, f"`{name}`")
            if not name.replace("-", "").replace("_", "").isalnum():
                raise refuse("bad-name", spec.place, f"`{name}` is no name.", "Use letters and -.")
            document: Document | None = Document(spec.place.file, "", {}, str(spec.get("content")))
            if "content" not in spec:
                source = self.tree.locate(self.root, str(spec.get("source")), spec.place)
                document = next(map(self._document, self.tree.paths(source)), None)
            if document:
                for key, field in (
                    ("description", "description"),
                    ("argumentHint", "argument-hint"),
                ):
                    document = document.with_field(field, spec[key]) if key in spec else document
                yield Prompt(name, document)

    def _tables(self, key: str, usual: list[str]) -> Iterator[JsonObject]:
        """The JSON that a manifest gives inline or by path. Only Claude Code's adds to `usual`."""
        if self.outline.root is None:
            return
        declared = self.outline.declared(key)
        usual = [path for name in usual if self.tree.is_file(path := join(self.root, name))]
        paths = usual[:1] if self.outline.kind == CLAUDE or not declared else []
        unused = list(usual)
        for kind, values in self.outline.manifests.items():
            if kind != self.outline.kind and isinstance(values.get(key), str):
                unused.append(posixpath.normpath(join(self.root, values[key])))
        self.consumed |= dict.fromkeys(unused, "it was written for another harness")
        for value, place in declared:
            for item in as_list(value):
                if isinstance(item, JsonObject):
                    yield item
                else:
                    with self.tree.problems.collecting():
                        paths.append(self.tree.locate(self.root, str(item), place))
        for path in dict.fromkeys(paths):
            self.consumed[path] = ""
            with self.tree.problems.collecting():
                yield read_json(self.tree, path)

    def hooks(self) -> list[Hook]:
        hooks = []
        for table in self._tables("hooks", ["hooks/hooks.json"]):
            with self.tree.problems.collecting():
                events = as_object(table.get("hooks", table), table.place, "`hooks`")
                for event, groups in events.items():
                    if events is table and not isinstance(groups, list):
                        continue
                    for group in as_list(groups):
                        with self.tree.problems.collecting():
                            written = as_object(group, events.place, "A hook")
                            hooks += _hooks_of(event, written, self.outline.kind)
        return hooks

    def servers(self) -> list[Server]:
        servers = {}
        for table in self._tables("mcpServers", [".mcp.json", "mcp.json"]):
            with self.tree.problems.collecting():
                named = table.get("mcpServers", table)
                for name, value in as_object(named, table.place, "`mcpServers`").items():
                    with self.tree.problems.collecting():
                        if name != "$schema":
                            settings = as_object(value, table.place, f"The server `{name}`")
                            servers[name] = _server(name, settings, self.outline.kind)
        return list(servers.values())

    def own_keys(self) -> dict[str, dict[str, Any]]:
        own: dict[str, dict[str, Any]] = {}
        for kind, values in self.outline.manifests.items():
            said = {**(self.outline.entry or {}), **values} if kind == self.outline.kind else values
            keys = (*_EXTRAS.get(kind, ()), *_OWN_METADATA.get(kind, ()))
            own[kind] = {key: said[key] for key in keys if key in said}
        return own

    def extras(self) -> list[Extra]:
        extras = []
        own_keys = self.own_keys()
        for kind in self.outline.manifests or ([] if self.outline.root is None else [CLAUDE]):
            for key, usual in _EXTRAS.get(kind, {}).items():
                if key in own_keys.get(kind, ()):
                    extras.append(Extra(key, kind, self.outline.manifests[kind].place))
                elif usual and self.tree.exists(join(self.root, usual)):
                    extras.append(Extra(key, kind, Place(join(self.root, usual))))
        return extras


def _hooks_of(event: str, group: JsonObject, kind: str) -> list[Hook]:
    """Claude Code groups handlers under a matcher; Cursor lists them flat."""
    is_flat = "hooks" not in group
    hooks = []
    for item in [group] if is_flat else as_list(group["hooks"]):
        handler = as_object(item, group.place, "A hook")
        matcher = group.get("matcher") or None
        _require(handler, "`matcher` must be text", isinstance(matcher, str | None))
        if handler.get("type", "command") == "command":
            _require(handler, "A hook needs a `command`", _is_text(handler.get("command")))
            _require(handler, "`args` must be a list of text", _is_texts(handler.get("args", [])))
        timeout = handler.get("timeout")
        _require(handler, "`timeout` must be a number", isinstance(timeout, int | float | None))
        nested = "codex" if kind == CODEX else "claude"
        dialect = "cursor" if event[:1].islower() and is_flat else nested
        settings = {} if dialect == "cursor" else {"type": "command"}
        settings |= {k: v for k, v in handler.items() if k != "matcher" and v is not None}
        hooks.append(Hook(event, matcher, settings, dialect, handler.place))
    return hooks


def _server(name: str, written: JsonObject, kind: str) -> Server:
    settings = map_texts({k: v for k, v in written.items() if v is not None}, _one_root)
    has_target = _is_text(settings.get("command")) or _is_text(settings.get("url"))
    _require(written, f"The server `{name}` needs a `command` or a `url`", has_target)
    for key in _TEXT_SETTINGS:
        _require(written, f"`{key}` must be text", isinstance(settings.get(key, ""), str))
    _require(written, "`args` must be a list of text", _is_texts(settings.get("args", [])))
    for key in ("env", "headers"):
        table = settings.get(key, {})
        is_table = isinstance(table, dict) and _is_texts(list(table.values()))
        _require(written, f"`{key}` must map names to text", is_table)
    if kind == CODEX and settings.get("cwd") == ".":
        # Codex's way of naming the plugin's folder.
        del settings["cwd"]
        words = [settings.get("command", ""), *settings.get("args", [])]
        words = [PLUGIN_ROOT + word[1:] if word.startswith("./") else word for word in words]
        settings["command"], *settings["args"] = words
    return Server(name, settings, written.place)


def _one_root(text: str) -> str:
    return text.replace("${CURSOR_PLUGIN_ROOT}", PLUGIN_ROOT).replace("${PLUGIN_ROOT}", PLUGIN_ROOT)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _require(subject: JsonObject, rule: str, holds: bool) -> None:
    if not holds:
        raise refuse("bad-value", subject.place, f"{rule}.", "Correct the entry that starts here.")
