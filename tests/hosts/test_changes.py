"""The changes plugin in the real hosts, with a scripted model."""

import re

import pytest

from skillpress.verify.rig.script import Mcp, Shell, Write
from tests.changes.support import AUTHENTICATION, append, commit_all, listed, requirement
from tests.hosts.test_workflow import classify
from tests.support import git, write_tree

pytestmark = pytest.mark.hosts

PROPOSAL = AUTHENTICATION + requirement("Session expiry")
ITEM = "  - {text: Idle sessions end., covers: [Session expiry]}\n"


@pytest.fixture
def project(host):
    commit_all(write_tree(host.project, {"specs/authentication/spec.md": AUTHENTICATION}))
    return host.project


def tool(verb, workspace, **arguments):
    return Mcp("changes", "changes", f"change_{verb}", {"workspace": str(workspace), **arguments})


def check(command):
    """Run the command line that the last reply gave, as a model would."""

    def step(request):
        prefix = re.findall(r"Run in your shell: (.+?) \[--item ID\]", request.text)[-1]
        return Shell(f"{prefix} --item A1 -- {command}")

    return step


def test_a_host_drives_a_change_from_shape_to_merge(host, project, dist):
    host.install(dist, "changes", "worktrees", "superpowers")
    root = project / ".worktrees/change/add-session-expiry"
    folder = root / "changes/add-session-expiry"

    started, _ = host.prompt(
        "Add session expiry, in parallel with my other work.",
        tool("new", project, name="add-session-expiry", isolation="worktree"),
        tool("declare", root, spec="authentication"),
    ).results
    assert str(root) in started
    (folder / "specs/authentication/spec.md").write_text(PROPOSAL)
    append(folder / "change.yaml", ITEM)

    misplaced, _, early, _, checked = host.prompt(
        "I have filled in the Shape. Build it.",
        tool("confirm", project),
        tool("confirm", root),
        tool("archive", root),
        Write(str(root / "expiry.py"), "IDLE_MINUTES = 30\n"),
        check("grep IDLE expiry.py"),
    ).results
    assert "Nothing was written" in misplaced
    assert "Evidence is lacking for A1" in early
    assert "evidence: passed" in checked
    commit_all(root)  # Codex's sandbox leaves commits to the user

    host.prompt("Merge it.", tool("archive", root, finish="merge"))
    assert (project / "specs/authentication/spec.md").read_text() == PROPOSAL
    assert (project / "expiry.py").exists()
    assert git(project, "status", "--porcelain") == ""
    assert listed(project) == {}


@pytest.mark.parametrize("host", ["claude", "codex"], indirect=True)
def test_the_workflow_lets_a_shape_be_written_while_designing(host, project, dist):
    host.install(dist, "changes", "worktrees", "workflow")
    folder = project / "changes/expiry"

    def add_to(file, text):
        def step(request):
            content = (folder / file).read_text() + text
            (folder / file).unlink()  # Claude Code would not overwrite what it has not read
            return Write(str(folder / file), content)

        return step

    host.prompt(
        "Add session expiry.",
        classify("brainstorming"),
        Mcp("changes", "changes", "change_new", {"name": "expiry"}),
        tool("declare", project, spec="authentication"),
        add_to("specs/authentication/spec.md", requirement("Session expiry")),
        add_to("change.yaml", ITEM),
        tool("confirm", project),
    )
    assert listed(project)["expiry"]["phase"] == "build"
