"""The files in an `apply_patch`, as calls of Claude Code's Write and Edit."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillpress_runtime.core.light_json import Json

HEADINGS = ("*** Add File", "*** Update File", "*** Delete File")


def calls_in(patch: str) -> list[tuple[str, Json]]:
    """A new file is a Write. A change or a deletion is an Edit, and a move is both."""
    files: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        # Hosts accept an indented heading, so a guard has to see it, even if it is only context.
        heading, _, path = line.strip().partition(":")
        if heading in HEADINGS:
            files.append((heading, path.strip(), []))
        elif files:
            files[-1][2].append(line)
    return [call for file in files for call in _calls(*file)]


def _calls(heading: str, path: str, lines: list[str]) -> list[tuple[str, Json]]:
    old, new = _side(lines, "-"), _side(lines, "+")
    if heading == "*** Add File":
        return [("Write", {"file_path": path, "content": new})]
    moves = [line.partition(":")[2] for line in lines if line.strip().startswith("*** Move to:")]
    return [
        ("Edit", {"file_path": path, "old_string": old, "new_string": new, "replace_all": False}),
        *(("Write", {"file_path": target.strip(), "content": new}) for target in moves),
    ]


def _side(lines: list[str], sign: str) -> str:
    return "".join(f"{line[1:]}\n" for line in lines if line.startswith((sign, " ")))
