"""The worktrees plugin, run from a bundle: create, status and remove."""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks.mcp_client import connected
from benchmarks.timing import race, report
from tests.support import REPOSITORY, git, make_repository, write_tree
from tests.worktrees.helpers import SERVER

CONFIG = f"""\
dev:
  command: {SERVER}
  base_port: 24000
  health_check: http://localhost:${{DEV_PORT}}/health
services:
  db: {{base_port: 25000}}
env:
  DATABASE_URL: postgresql://localhost:${{DB_PORT}}/app_${{WORKTREE_NAME}}
"""


def run(folder: Path, *command: str) -> None:
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def project(folder: Path, plugin: list[str], files: int) -> Path:
    sources = {f"src/{number // 50}/{number}.js": f"// {number}\n" * 50 for number in range(files)}
    extras = {".worktree-agent.yaml": CONFIG, ".gitignore": ".env\nnode_modules/\n"}
    make_repository(folder, {**sources, **extras, ".worktreeinclude": ".env\n"})
    write_tree(folder, {".env": "KEY=1\n", **{f"node_modules/{name}": "" for name in sources}})
    run(folder, *plugin, "trust")
    return folder


def create_and_remove(folder: Path, plugin: list[str], files: int, rounds: int) -> None:
    project(folder, plugin, files)
    adding, removing = ((f"b{number}" for number in itertools.count()) for _ in range(2))
    with connected([*plugin, "serve"], folder) as session:
        creates = {
            "git worktree add": lambda: git(
                folder, "worktree", "add", f".worktrees/{next(adding)}"
            ),
            "MCP tool": lambda: session.call("worktree_create", branch=next(adding)),
            "CLI verb": lambda: run(folder, *plugin, "create", next(adding)),
        }
        report(f"Create, {files:,} files", race(creates, rounds), "git worktree add")
        removes = {
            "git worktree remove": lambda: git(folder, "worktree", "remove", next(removing)),
            "MCP tool": lambda: session.call("worktree_remove", worktree=next(removing)),
            "CLI verb": lambda: run(folder, *plugin, "remove", next(removing)),
        }
        report(f"Remove, {files:,} files", race(removes, rounds), "git worktree remove")


def status_of_fifty(folder: Path, plugin: list[str]) -> None:
    project(folder, plugin, 20)
    branches = [f"b{number}" for number in range(50)]
    with connected([*plugin, "serve"], folder) as session:
        contenders = {
            "MCP tool": lambda: session.call("worktree_status"),
            "CLI verb": lambda: run(folder, *plugin, "status"),
        }
        for branch in branches:
            session.call("worktree_create", branch=branch)
        report("Status of 50 worktrees, stopped", race(contenders, 10))
        try:
            for branch in branches:
                session.call("worktree_start", worktree=branch)
            report("Status of 50 worktrees, each with a running server", race(contenders, 10))
        finally:
            for branch in branches:
                session.call("worktree_stop", worktree=branch)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(REPOSITORY, sys.executable, "-m", "skillpress", "build", "-o", f"{scratch}/dist")
        bundle = scratch / "dist/claude/worktrees"
        arguments = ["-I", "-S", f"{bundle}/lib/skillpress_runtime/__main__.py", "worktree"]
        plugin = [sys.executable, *arguments]
        identity = "[user]\nname = Benchmark\nemail = benchmark@example.com\n"
        home = write_tree(scratch / "home", {".gitconfig": identity})
        with patch.dict(os.environ, HOME=str(home), SKILLPRESS_PYTHON=sys.executable):
            create_and_remove(scratch / "small", plugin, files=50, rounds=15)
            create_and_remove(scratch / "large", plugin, files=5000, rounds=15)
            status_of_fifty(scratch / "fifty", plugin)
