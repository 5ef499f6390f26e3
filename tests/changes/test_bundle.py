"""The plugin as a host has it: a built folder, a bare Python and an MCP client."""

import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
import yaml
from mcp import Client, StdioServerParameters

from skillpress_runtime.changes.tools import toolbox
from tests.changes.support import (
    AUTHENTICATION,
    Work,
    append,
    commit_all,
    reply_of,
    requirement,
    spec_on,
    start_cli,
)
from tests.support import REPOSITORY
from tests.worktrees.helpers import call as worktree_call


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    output = tmp_path_factory.mktemp("built") / "the dist"
    command = ["skillpress", "build", REPOSITORY, "-o", output, "--harness", "claude"]
    subprocess.run(command, check=True, capture_output=True)
    return output / "claude/changes"


@pytest.mark.parametrize("version", ["3.9", "current"])
def test_two_rivals_through_the_official_client(project, bundle, tool, version):
    python = tool("python3.9") if version == "3.9" else sys.executable
    arguments = ["-I", "-S", str(bundle / "lib/skillpress_runtime/__main__.py"), "change", "serve"]
    server = StdioServerParameters(
        command=python, args=arguments, cwd=project, env=dict(os.environ)
    )

    async def call(client, verb, workspace, *, fails=False, **arguments):
        result = await client.call_tool(f"change_{verb}", {"workspace": workspace, **arguments})
        assert result.is_error == fails, result.content
        assert result.structured_content["next"]
        return result.structured_content

    async def shape(client, name, title):
        root = (await call(client, "new", None, name=name, isolation="worktree"))["project_root"]
        reply = await call(client, "declare", root, spec="authentication")
        append(Path(reply["proposed_spec"]), requirement(title))
        append(Path(root, "changes", name, "change.yaml"), f"  - {{text: 成立, covers: {title}}}\n")
        return root

    async def prove(client, root):
        check = (await call(client, "confirm", root))["check_command"]
        commit_all(root)
        subprocess.run(f"{check} -- test -f app.py", shell=True, check=True, cwd="/")
        assert (await call(client, "verify", root))["acceptance"][0]["evidence"] == "passed"

    async def session():
        async with Client(server) as client:
            first = await shape(client, "会话过期", "Expiry")
            later = await shape(client, "passkeys", "Passkeys")
            await prove(client, first)
            assert (await call(client, "archive", first, fails=True))["conflicts"]
            await call(client, "archive", first, first=True, finish="merge")
            await call(client, "confirm", later, fails=True)
            await call(client, "realign", later)
            await prove(client, later)
            smuggled = await client.call_tool("change_verify", {"command": ["touch", "ran"]})
            assert "There is no argument `command`" in smuggled.content[0].text
            await call(client, "archive", later, finish="merge")
            assert (await call(client, "status", None))["changes"] == []

    anyio.run(session)
    wanted = AUTHENTICATION + requirement("Expiry") + requirement("Passkeys")
    assert spec_on(project, "main") == wanted


def test_the_command_line_reports_by_exit_status(project):
    def run(*arguments):
        process = start_cli(project, *arguments)
        output, errors = process.communicate()
        return process.returncode, output + errors

    Work(project, "expiry", "current").adds("Expiry").confirmed()
    assert run("verify", "--", "false")[0] == 1
    assert run("archive", "--dry-run")[0] == 1
    assert run("verify", "expiry", "true")[0] == 2
    check = start_cli(project / "specs", "verify", "--json", "--", "ls", "billing")
    assert reply_of(check)["acceptance"][0]["evidence"] == "passed"
    assert run("status") == (
        0,
        f"expiry  [verify]  main\n  folder:   {project}\n  specs:    modify authentication\n"
        "  evidence: A1 passed\n  next:     Commit the code. Then call `archive`.\n\n"
        "next: expiry: Commit the code. Then call `archive`.\n",
    )


def test_a_worktree_of_the_worktrees_plugin_can_hold_a_change(project):
    made = worktree_call(project, "create", branch="change/expiry")
    work = Work(project, "expiry").adds("Expiry").verified()
    assert str(work.root) == made["path"]
    work.call("archive", finish="merge")
    worktree_call(project, "remove", worktree="change/expiry", mode="delete_branch")
    assert reply_of(start_cli(project, "status", "--json"))["changes"] == []


def test_the_skill_is_short_and_ships_with_this_plugin_alone(bundle):
    (skill,) = bundle.parent.glob("*/skills/working-on-changes/SKILL.md")
    assert skill.parents[2] == bundle
    _, frontmatter, body = skill.read_text(encoding="utf-8").split("---\n", 2)
    assert len(yaml.safe_load(frontmatter)["description"]) <= 160
    assert len(body) < 6000
    assert all(f"`{operation.verb}`" in body for operation in toolbox.operations)
