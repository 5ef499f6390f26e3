"""What the plugin offers, as MCP tools and as `skillpress worktree` verbs."""

from __future__ import annotations

from operator import itemgetter
from typing import Literal

from skillpress_runtime.core.checkout import find_checkout
from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.core.operations import Reply, Toolbox
from skillpress_runtime.worktrees import services, status, trust
from skillpress_runtime.worktrees.create import create
from skillpress_runtime.worktrees.project import Project, open_project
from skillpress_runtime.worktrees.recovery import claim_existing
from skillpress_runtime.worktrees.remove import remove

Mode = Literal["keep_branch", "delete_branch", "promote"]

toolbox = Toolbox(
    "worktree",
    server="worktrees",
    instructions=(
        "Gives a task its own git worktree, with its own ports, .env.local and dev servers. Use "
        "worktree_create before work that should not disturb the current checkout or another "
        "agent, then work in the path that it returns. Run servers there with worktree_start and "
        "worktree_stop, and finish with worktree_remove rather than with git or rm. Pass the "
        "project's absolute path as `workspace`."
    ),
)

WORKFLOW = """\
Use a worktree when a task will change code while the user or another agent needs the current \
checkout, or when it needs dev servers of its own. A question or a quick look needs none.

1. Call worktree_detect. If you are in a linked worktree already, work there.
2. Call worktree_create with a branch name for the task. Do all further edits and commands in \
the `path` that it returns. Its ports are in the reply and in .env.local: never assume one.
3. If a tool says that the repository's commands are not approved, show them to the user, and \
run the command that it gives only once the user agrees.
4. Start servers with worktree_start, not from a shell. Read worktree_logs when one misbehaves, \
and worktree_status to see them all. Leave worktrees that others own alone.
5. When the work is committed, change out of the worktree and call worktree_remove: \
`keep_branch` to keep the work here, `promote` to push it first, `delete_branch` once it is merged.
6. A refusal names what would be lost. Deal with that, or ask the user; do not reach for `force`.
"""


@toolbox.prompt("worktree-workflow")
def worktree_workflow(*, workspace: str) -> str:
    """When and how to use the worktree tools, with this project's own guidance."""
    if find_checkout(workspace) is None:
        return WORKFLOW
    with open_project(workspace) as project:
        guidance = project.config.agent_guidance
    return f"{WORKFLOW}\nThis project adds:\n\n{guidance}\n" if guidance else WORKFLOW


@toolbox.operation(verb="detect", effect="reads")
def worktree_detect(*, workspace: str) -> Reply:
    """Say what kind of checkout this is, where the main one is, and who owns it.

    `kind` is normal, linked, detached or bare. `owner` is plugin (worktree_create made it), skill
    (the worktree skill made it with plain git), host, other, or user for a main checkout.
    """
    return status.detect(workspace)


@toolbox.operation(verb="create", effect="adds", idempotent=True)
def worktree_create(branch: str, *, base: str | None = None, workspace: str) -> Reply:
    """Make a worktree for a branch, with its own ports and .env.local.

    It also copies what .worktreeinclude lists and runs the project's approved post_create
    command. Asked again, it returns the same worktree. Work in the `path` of the reply.

    Args:
        branch: The branch to work on, new or existing, such as fix/login.
        base: The commit or branch that a new branch starts from. Default: the workspace's HEAD.
    """
    with open_project(workspace) as project:
        return _noted(project, create(project, branch, base))


@toolbox.operation(verb="start", effect="adds", idempotent=True)
def worktree_start(
    worktree: str | None = None, service: str | None = None, *, workspace: str
) -> Reply:
    """Start a worktree's approved services on its ports, and wait until they are ready.

    They keep running after this session, until worktree_stop or worktree_remove.

    Args:
        worktree: A branch or a path. Default: the worktree that you are in, or the only one.
        service: `dev`, or a name under `services` in .worktree-agent.yaml. Default: all.
    """
    with open_project(workspace) as project, claim_existing(project, worktree) as claimed:
        record, checkout = claimed
        reply = services.start(project, record, checkout, service)
        return _noted(project, {"branch": checkout.branch, "path": checkout.root, **reply})


@toolbox.operation(verb="status", effect="reads", show=status.show_status)
def worktree_status(*, workspace: str) -> Reply:
    """List the repository's worktrees with their owner, ports, state and health.

    A service is running, stopped, or stale if it ended by itself.
    """
    with open_project(workspace) as project:
        return status.status(project)


@toolbox.operation(verb="logs", effect="reads", show=itemgetter("log"))
def worktree_logs(
    worktree: str | None = None, service: str | None = None, *, lines: int = 50, workspace: str
) -> Reply:
    """Show the end of a service's log.

    Args:
        worktree: A branch or a path. Default: the worktree that you are in, or the only one.
        service: A service, post_create or pre_remove. Default: `dev`, or the only one that ran.
        lines: How many lines to show.
    """
    with open_project(workspace) as project:
        return status.logs(project, worktree, service, lines)


@toolbox.operation(verb="stop", effect="destroys", idempotent=True)
def worktree_stop(
    worktree: str | None = None, service: str | None = None, *, workspace: str
) -> Reply:
    """Stop a worktree's services with all their child processes, and see that the ports are free.

    Args:
        worktree: A branch or a path. Default: the worktree that you are in, or the only one.
        service: The one service to stop. Default: all.
    """
    with open_project(workspace) as project, claim_existing(project, worktree) as claimed:
        record, checkout = claimed
        reply = services.stop(project, record, checkout, service)
        return _noted(project, {"branch": checkout.branch, "path": checkout.root, **reply})


@toolbox.operation(verb="remove", effect="destroys", open_world=True)
def worktree_remove(
    worktree: str, *, mode: Mode = "keep_branch", force: bool = False, workspace: str
) -> Reply:
    """Stop a worktree's services, run pre_remove, delete its folder and free its ports.

    It refuses if work would be lost, and saves copies of ignored files such as an edited .env.
    It removes only what worktree_create made.

    Args:
        worktree: A branch or a path.
        mode: keep_branch leaves the branch; delete_branch deletes it if it is merged; promote
            pushes it first, and keeps it.
        force: Go ahead despite uncommitted work or unmerged commits. Only if the user agrees.
    """
    with open_project(workspace) as project, claim_existing(project, worktree) as claimed:
        record, checkout = claimed
        if (
            mode != "keep_branch"
            and checkout.branch
            and worktree == record.branch != checkout.branch
        ):
            raise Refusal(
                f"The worktree made for {worktree} is now on {checkout.branch}, which `{mode}` "
                "would act on. Name that branch if you mean it, or use `keep_branch`."
            )
        return _noted(project, remove(project, record, checkout, mode, force))


@toolbox.operation(verb="trust", effect="adds", tool=False)
def worktree_trust(*, revoke: bool = False, workspace: str) -> Reply:
    """Approve the commands in .worktree-agent.yaml as they are now, and print them.

    Args:
        revoke: Withdraw the approval instead.
    """
    with open_project(workspace) as project:
        return trust.revoke(project) if revoke else trust.approve(project)


def _noted(project: Project, reply: Reply) -> Reply:
    return {**reply, "notes": [*dict.fromkeys(project.notes)]} if project.notes else reply
