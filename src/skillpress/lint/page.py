"""One Markdown file. Expressions find what may be wrong in it, and only then is it parsed.

Parsing every page would take several times as long as the rest of lint together.
"""

import posixpath
import re
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from skillpress.document import Document
from skillpress.model import Skill
from skillpress.problems import Place

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_FENCE = re.compile(r"\n[ \t>]*(?:[-*+] |\d+\. )?(`{3,}|~{3,})[ \t]*([^`\s]*)[^`\n]*(?=\n|\Z)")
_NEARBY = 400
_HOLDS_MARKDOWN = ("", "markdown", "md")
_AUTHORING = ("frontmatter", "Frontmatter", "plugin.json", "hooks.json", "mcpServers")


class Page:
    def __init__(
        self, path: str, document: Document, skill: Skill | None = None, main: "Page | None" = None
    ) -> None:
        """`path` is its place in a bundle. `main` is the SKILL.md that it belongs to."""
        self.path, self.document, self.skill, self.main = path, document, skill, main
        self.text = document.body
        self.folder = posixpath.dirname(path)
        self.skill_folder = f"skills/{skill.folder}" if skill else None

    def place(self, found: re.Match[str]) -> Place:
        if self.skill and self.skill.is_template and not self.main:
            # Rendering moves lines, so look for the same words in the template.
            template = self.skill.document
            return template.place_in_body(max(template.body.find(found[0]), 0))
        return self.document.place_in_body(found.start())

    def line_around(self, offset: int) -> tuple[str, str]:
        """The nearby text of a line, before and from `offset`."""
        before = self.text[max(offset - _NEARBY, 0) : offset]
        return before.rpartition("\n")[2], self.text[offset : offset + _NEARBY].partition("\n")[0]

    @cached_property
    def teaches_authoring(self) -> bool:
        """A skill about writing skills or plugins is full of paths and names that it made up."""
        is_own_subject = any(word in self.text for word in _AUTHORING)
        return is_own_subject or bool(self.main and self.main.teaches_authoring)

    def fence_at(self, offset: int) -> str | None:
        """The language of the fenced block that holds `offset`, if one does."""
        return next((info for start, end, info in self._fences if start <= offset < end), None)

    @cached_property
    def _fences(self) -> list[tuple[int, int, str]]:
        """As the author meant them: sample Markdown often holds fences no shorter than its own."""
        fences, opening, depth = [], None, 0
        for fence in _FENCE.finditer(f"\n{self.text}"):
            if opening is None:
                opening = fence
            elif not fence[1].startswith(opening[1]):
                continue
            elif fence[2]:
                depth = 1 if opening[2] in _HOLDS_MARKDOWN else 0
            elif depth:
                depth = 0
            else:
                fences.append((opening.start(), fence.end(), opening[2]))
                opening = None
        return [*fences, (opening.start(), len(self.text), opening[2])] if opening else fences

    def is_link(self, offset: int, target: str) -> bool:
        """Whether CommonMark sees a link or an image with this target there."""
        if self.fence_at(offset) is not None:
            return False
        line, (blocks, environment) = self.text.count("\n", 0, offset), self._blocks
        targets = [
            definition["href"]
            for definition in environment.get("references", {}).values()
            if definition["map"][0] <= line < definition["map"][1]
        ]
        for block in blocks:
            if block.type == "inline" and block.map and block.map[0] <= line < block.map[1]:
                tokens = _parser().inline.parse(block.content, _parser(), environment, [])
                targets += [token.attrGet("href") or token.attrGet("src") for token in tokens]
        return unquote(target) in map(unquote, filter(None, targets))

    @cached_property
    def _blocks(self) -> tuple[list["Token"], dict[str, Any]]:
        environment: dict[str, Any] = {}
        return _parser().parse(self.text, environment), environment


@cache
def _parser() -> "MarkdownIt":
    """One that leaves the inside of a paragraph until it is asked."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join"])
