"""Making a worktree: all of it, or none of it."""

from __future__ import annotations

import os

from skillpress_runtime.core.checkout import Checkout, list_checkouts
from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.core.files import is_inside, write_atomically
from skillpress_runtime.core.git import (
    add_worktree,
    check_branch_name,
    commit_of,
    ensure_ignored,
    git,
    repository_lock,
)
from skillpress_runtime.core.operations import Reply
from skillpress_runtime.worktrees import environment, recovery, trust
from skillpress_runtime.worktrees.commands import run_hook
from skillpress_runtime.worktrees.config import CONFIG_FILE, DEFAULT_FOLDER
from skillpress_runtime.worktrees.local_files import bring_along
from skillpress_runtime.worktrees.project import (
    ADDING,
    Project,
    folder_is_gone,
    marked_name,
    owner_of,
)
from skillpress_runtime.worktrees.registry import Record
from skillpress_runtime.worktrees.stakes import abridged, copies_record


def create(project: Project, branch: str, base: str | None) -> Reply:
    check_branch_name(project.anchor.root, branch)
    # A worktree that has switched to this branch keeps the name that it was given.
    holder = _holder(list_checkouts(project.here), branch)
    name = (holder and marked_name(holder.git_dir)) or project.name_for(branch)
    with recovery.claim(project, name):
        checkouts = list_checkouts(project.here)
        if checkout := _existing(checkouts, branch, name):
            record = project.record_of(checkout, name)
            return {**_prepare(project, record, checkout), "created": False}
        if "post_create" in project.config.hooks or trust.reaches_far(project):
            trust.require_approval(project)
        record, upstream = _plan(project, name, _place(project, checkouts, branch), branch, base)
        project.registry.save(record)
        try:
            checkout = add_worktree(
                project.anchor, record.path, branch, record.start, ADDING + name
            )
            record = recovery.take_over(project, record, checkout.git_dir)
            if upstream:
                with repository_lock(checkout) as lock:
                    git(checkout.root, "branch", f"--set-upstream-to={upstream}", holding=lock)
            return {**_prepare(project, record, checkout), "created": True}
        except BaseException as failure:
            try:
                outcome = "No worktree was made." + recovery.undo_create(project, record)
            except Refusal as leftover:
                outcome = f"Undoing the create failed too. {leftover}"
            if isinstance(failure, Refusal):
                raise Refusal(f"{failure}\n{outcome}", **failure.details) from None
            raise


def _holder(checkouts: list[Checkout], branch: str) -> Checkout | None:
    return next((each for each in checkouts if each.branch == branch), None)


def _existing(checkouts: list[Checkout], branch: str, name: str) -> Checkout | None:
    holder = _holder(checkouts, branch)
    checkout = next((each for each in checkouts if marked_name(each.git_dir) == name), None)
    if holder and marked_name(holder.git_dir) != name:
        raise Refusal(
            f"{branch} is checked out at {holder.root} (owner: {owner_of(holder)}). Work there, "
            f"or name a new branch with `base` {branch}."
        )
    if checkout and checkout.missing:
        raise Refusal(folder_is_gone(checkout))
    if checkout and checkout.branch not in (branch, None):  # it is detached during a rebase
        raise Refusal(
            f"The worktree made for {branch}, {checkout.root}, is now on {checkout.branch}. "
            "Switch it back, remove it, or name another branch."
        )
    return checkout


def _plan(
    project: Project, name: str, path: str, branch: str, base: str | None
) -> tuple[Record, str | None]:
    """The record of the worktree to be, and the remote branch that it should follow."""
    record = Record(name, project.repository, path, branch, "adding")
    local, current = f"refs/heads/{branch}", f"refs/heads/{project.here.branch or branch}"
    namesakes = (f"refs/remotes/{branch}", f"refs/tags/{branch}")
    patterns = (local, current, f"refs/remotes/*/{branch}", *namesakes)
    listing = git(
        project.anchor.root, "for-each-ref", "--format=%(refname) %(objectname)", *patterns
    )
    refs = dict(line.split(" ") for line in listing.split("\n") if line)
    if local in refs:
        if base:
            project.notes.append(f"{branch} exists already, so `base` was not used.")
        return record, None
    if branch.startswith(("origin/", "refs/", "remotes/")) or refs.keys() & namesakes:
        raise Refusal(
            f"A branch named {branch} would be confused with a remote's branch, a tag or a full "
            "ref. Give a branch's own name, such as fix/login for origin/fix/login, or name a "
            f"new branch with `base` {branch}."
        )
    # Like `git switch`, take up a branch that so far exists only on a remote.
    remote = [
        ref for ref in refs if ref.startswith("refs/remotes/") and ref.split("/", 3)[3:] == [branch]
    ]
    remote.sort(key=lambda ref: not ref.startswith("refs/remotes/origin/"))
    upstream = remote[0] if remote and not base else None
    start = refs.get(upstream or base or current) or commit_of(project.here.root, base or "HEAD")
    if start is None:
        raise Refusal(
            f"`base` {base} names no commit here. Fetch it, or check its spelling."
            if base
            else "There is no commit to start from. Make the first one, or give `base`."
        )
    return record._replace(base=upstream or base or project.here.branch, start=start), upstream


def _place(project: Project, checkouts: list[Checkout], branch: str) -> str:
    """Where the worktree goes, seen to be ignored and in no other worktree."""
    folder = project.worktree_folder
    path = os.path.realpath(os.path.join(folder, branch))
    for other in checkouts:
        inside, around = is_inside(path, other.root), is_inside(other.root, path)
        if other.linked and inside != around:
            relation = "lie inside" if inside else "hold"
            raise Refusal(
                f"{path} would {relation} the worktree {other.root}. Name another branch, or set "
                f"`worktree_dir` in {CONFIG_FILE}."
            )
    ignored = [environment.ENV_FILE]
    if project.main and is_inside(folder, project.main):
        relative = os.path.relpath(folder, project.main).replace(os.sep, "/")
        if relative != DEFAULT_FOLDER and _is_in_use(project, relative):
            raise Refusal(
                f"`worktree_dir` is {folder}, which holds the project's own files. Set it to a "
                f"folder of its own in {CONFIG_FILE}, such as {DEFAULT_FOLDER}."
            )
        ignored.insert(0, relative + "/")
    ensure_ignored(project.anchor, ignored)
    project.remember_main()
    return path


def _is_in_use(project: Project, folder: str) -> bool:
    if folder == "." or is_inside(project.worktree_folder, project.repository):
        return True
    tracked = git(project.anchor.root, "--literal-pathspecs", "ls-files", "-z", "--", folder)
    return any(not os.path.basename(file).startswith(".git") for file in tracked.split("\0")[:-1])


def _prepare(project: Project, record: Record, checkout: Checkout) -> Reply:
    """Lease ports and write the env file; and, until that has once succeeded, run the setup."""
    first_time = record.phase == "preparing"
    copied = bring_along(project, checkout) if first_time else []
    if copied:
        write_atomically(copies_record(checkout), "\0".join(copied))
    provided = environment.provide(project, record, checkout)
    if first_time:
        if hook := project.config.hooks.get("post_create"):
            trust.require_approval(project)
            run_hook(checkout, record.name, "post_create", hook, provided.variables)
            environment.provide(project, record, checkout)  # the hook may have replaced the file
        project.registry.save(record._replace(phase="ready"))
    return {
        "branch": checkout.branch,
        "path": checkout.root,
        "name": record.name,
        "base": record.base,
        "ports": provided.ports,
        "copied": abridged(copied),
        "guidance": project.config.agent_guidance or None,
    }
