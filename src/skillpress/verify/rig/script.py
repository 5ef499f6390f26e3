"""What the mock model can be told to do, in no host's vocabulary, and what it was sent."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def strings(value: object) -> Iterator[str]:
    """Every string value in a JSON document, in order."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


@dataclass(frozen=True)
class Request:
    """One request that a host sent to the model. `file` holds a copy of `body`."""

    body: Json = field(repr=False)
    file: Path

    @cached_property
    def text(self) -> str:
        """All that the model could read: instructions, tool descriptions and the conversation."""
        return "\n".join(strings(self.body))

    @property
    def offers_tools(self) -> bool:
        return any(part.get("tools") for part in (self.body, *self.body.get("input", ())))


@dataclass(frozen=True)
class Say:
    """Answer in words, which ends the turn unless a hook keeps it going."""

    text: str


@dataclass(frozen=True)
class Call:
    """Call a tool by this host's own name for it. Text as `arguments` is a free-form call."""

    name: str
    arguments: Mapping[str, Any] | str
    namespace: str | None = None


@dataclass(frozen=True)
class Write:
    """Create a file with the host's file tool. A relative path is in the project."""

    path: str | Path
    content: str


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Mcp:
    plugin: str
    server: str
    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class FillContext:
    """Do `then`, and report the context as full, so that the host compacts in mid-turn."""

    then: "Action"


Action = Say | Call | Write | Shell | Mcp | FillContext
Step = Action | Callable[[Request], Action]


@dataclass(frozen=True)
class HookRun:
    event: str
    """In Claude Code's spelling."""
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Turn:
    """What the model received between one prompt and the host's return to the user."""

    requests: list[Request]
    results: list[str]
    """What the host answered to each scripted tool call, in order."""

    @property
    def first(self) -> Request:
        return self.requests[0]

    @property
    def last(self) -> Request:
        return self.requests[-1]
