"""A checked machine, as the store keeps it. `machine_file` makes one from YAML."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Names the way back from a preempt state, wherever that leads.
RETURN = "return"


class State:
    """`opens` is, for a gate, those of its next states that take evidence to enter."""

    def __init__(
        self, name: str, kind: str, skill: str, writes: str, next: list[str], opens: list[str]
    ) -> None:
        self.name = name
        self.kind = kind
        self.skill = skill
        self.writes = writes
        self.next = next
        self.opens = opens


class Machine:
    def __init__(self, rules: dict[str, Any]) -> None:
        self.entry: str = rules["entry"]
        self.checks: list[str] = rules["checks"]
        self.documents: list[str] = rules["documents"]
        self.states = {name: State(name, **fields) for name, fields in rules["states"].items()}

    def gate_before(self, origin: str, target: str) -> str | None:
        """The gate whose evidence this move needs, by whatever way it comes, or None."""
        for state in self.states.values():
            # Giving up and going back to the entry proves nothing, so it needs no proof.
            if target in state.opens and (target != self.entry or origin == state.name):
                return state.name
        return None

    def is_document(self, path: str) -> bool:
        """`path` is relative to its checkout's root, with forward slashes."""
        path = f"/{path.lower()}"
        return any(
            path.startswith(pattern) if pattern.endswith("/") else path.endswith(pattern)
            for pattern in self.documents
        )

    def mermaid(self, current: str | None = None) -> str:
        # Numbered ids, since a state's name may be a keyword of Mermaid's, such as `end`.
        ids = {name: f"s{number}" for number, name in enumerate(self.states)}
        shapes = {"interactive": "([%s])", "execution": "[%s]", "gate": "{%s}", "preempt": "[[%s]]"}
        lines = []
        for name, state in self.states.items():
            label = f'"{name} (current)"' if name == current else f'"{name}"'
            lines.append(ids[name] + shapes[state.kind] % label)
        for name, state in self.states.items():
            for target in state.next:
                if self.states[target].kind == "preempt":
                    arrow = "<-.->"
                else:
                    arrow = "-->|check|" if self.gate_before(name, target) else "-->"
                lines.append(f"{ids[name]} {arrow} {ids[target]}")
        if current:
            lines.append(f"style {ids[current]} stroke-width:4px,font-weight:bold")
        return "\n    ".join(["flowchart TD", *lines])
