"""The canonical skills as the tests read them, and the plugins that ship them."""

import yaml
from markdown_it import MarkdownIt

from tests.support import REPOSITORY

SKILLS = REPOSITORY / "skills"

WORKTREES = {"using-git-worktrees", "finishing-a-development-branch"}
SHARED = WORKTREES | {
    "brainstorming",
    "dispatching-parallel-agents",
    "executing-plans",
    "receiving-code-review",
    "requesting-code-review",
    "subagent-driven-development",
    "systematic-debugging",
    "test-driven-development",
    "verification-before-completion",
    "writing-plans",
    "writing-skills",
}
SUPERPOWERS = SHARED | {"using-superpowers"}
WORKFLOW = SHARED | {
    "chinese-code-review",
    "chinese-commit-conventions",
    "chinese-documentation",
    "chinese-git-workflow",
    "exploration",
    "intake",
    "mcp-builder",
    "parallel-execution",
    "trivial",
    "workflow-runner",
}
PLUGINS = {"superpowers": SUPERPOWERS, "workflow": WORKFLOW, "worktrees": WORKTREES}
CANONICAL = SUPERPOWERS | WORKFLOW


def read_skill(name):
    """A skill's frontmatter and body."""
    text = (SKILLS / name / "SKILL.md").read_text(encoding="utf-8")
    before, frontmatter, body = text.split("---\n", 2)
    assert before == ""
    return yaml.safe_load(frontmatter), body


def pages(name):
    """The text of a skill's SKILL.md and of each of its references, by path."""
    paths = sorted((SKILLS / name).rglob("*.md"))
    return {path: path.read_text(encoding="utf-8") for path in paths}


def code_blocks(name, language):
    return [
        token.content
        for text in pages(name).values()
        for token in MarkdownIt().parse(text)
        if token.type == "fence" and token.info == language
    ]
