"""Giving a Change a place to live: `new`, mending it on `resume`, and `rebind`."""

from __future__ import annotations

import os

from skillpress_runtime.changes import layout
from skillpress_runtime.changes.change import Change
from skillpress_runtime.changes.delivery import uncommitted
from skillpress_runtime.changes.layout import BRIEF, RECORD, files_on_disk, folder_of
from skillpress_runtime.changes.pause import Pause
from skillpress_runtime.changes.project import Project
from skillpress_runtime.changes.record import ISOLATIONS, checked_name, new_record
from skillpress_runtime.core.checkout import Checkout, list_checkouts, locate
from skillpress_runtime.core.files import is_inside, write_atomically
from skillpress_runtime.core.git import add_worktree, ensure_ignored, git, repository_lock, try_git

WORKTREES = ".worktrees"
_BRIEF = "# {name}\n\n## Why\n\n## What changes\n\n## Out of scope\n"


def create(project: Project, name: str, isolation: str | None, target: str | None) -> Change:
    name = _free_name(project, name)
    here, tips = project.here, project.branches.tips
    isolation = isolation or _unless_in_use(project)
    target = _existing(project, target or _default_target(project, isolation))
    if isolation != "worktree" and here.root not in project.discovery.checkouts:
        raise Pause(f"{here.root} has no work tree.", "Call `new` with `isolation` worktree.")
    branch = _branch_here(project) if isolation == "current" else f"change/{name}"
    start = tips.get(branch, tips[target])
    if isolation == "worktree":
        root = _worktree_for(project, branch, start)
    else:
        root = here.root
        _require_vacant(root, name)
        if branch != here.branch:
            _switch(project, branch, start)
    _require_vacant(root, name)
    record = new_record(
        isolation=isolation, change_branch=branch, target_branch=target, started_at=start
    )
    change = Change(name, {}, root)
    change.write(BRIEF, layout.read(root, f"{folder_of(name)}/{BRIEF}") or _BRIEF.format(name=name))
    change.write(RECORD, record)
    project.bind(change)
    return change


def _free_name(project: Project, name: str) -> str:
    name = checked_name(name, "a Change")
    # Case is ignored because the file systems of macOS and Windows ignore it.
    for taken in (layout.RESERVED, *project.changes, *project.history.folders):
        if taken.casefold() == name.casefold():
            owner = "an active Change" if taken in project.changes else "the archive"
            raise Pause(f"The name {taken} is taken by {owner}.", "Choose another name.")
    return name


def _require_vacant(root: str, name: str) -> None:
    if os.path.lexists(record := layout.place(root, f"{folder_of(name)}/{RECORD}")):
        raise Pause(f"{record} already exists.", "Choose another name, or `rebind` that Change.")


def _unless_in_use(project: Project) -> str:
    root = project.here.root
    if root not in project.discovery.checkouts:
        return "worktree"
    if residents := project.residents(root):
        reason = f"{root} already has an active Change: {', '.join(c.name for c in residents)}."
    elif uncommitted(root):
        reason = f"{root} has uncommitted work."
    else:
        return "current"
    raise Pause(
        reason,
        "Ask the user for the `isolation`, then call `new` with it: current (share this folder "
        "and branch), branch (a new branch in this folder) or worktree (a new branch in a folder "
        "of its own, for parallel work).",
        choices=list(ISOLATIONS),
    )


def _branch_here(project: Project) -> str:
    if project.here.branch is None:
        raise Pause(f"{project.here.root} is on a detached HEAD.", "Switch to a branch first.")
    return project.here.branch


def _default_target(project: Project, isolation: str) -> str:
    """The branch that work here is headed for, so that Changes do not stack by accident."""
    here, history = project.here, project.history
    if here.branch is None and isolation != "current":
        reason = f"{here.root} is on a detached HEAD."
        raise Pause(reason, "Name the branch that the Change is for as `target`.")
    branch = _branch_here(project)
    for resident in project.residents(here.root):
        if resident.sound_record:
            return resident.record.target_branch
    for archived in reversed(history.receipts(history.names_on(branch))):
        if archived.branch == branch and archived.target in project.branches:
            return archived.target
    if isolation == "current" and here.linked:
        return Checkout(here.home, here.common_dir, here.common_dir).branch or branch
    return branch


def _existing(project: Project, target: str) -> str:
    if target not in project.branches:
        raise Pause(
            f"There is no branch {target} with a commit on it.",
            "Name a local branch as `target`." if project.branches.tips else "Commit first.",
        )
    return target


def _switch(project: Project, branch: str, start: str) -> None:
    root = project.here.root
    residents = [change.name for change in project.residents(root)]
    if residents and uncommitted(root):
        raise Pause(
            f"A switch of branch would carry off uncommitted work of {', '.join(residents)}.",
            "Commit it first, or call `new` with `isolation` worktree.",
        )
    where = [branch] if branch in project.branches else ["--no-track", "--create", branch, start]
    git(root, "switch", "--quiet", "--no-overwrite-ignore", *where)


def _worktree_for(project: Project, branch: str, start: str, path: str = "") -> str:
    """The root of a linked worktree of `branch`: the registered one, or else a new one."""
    here = project.here
    usual = os.path.join(here.home, WORKTREES, *branch.split("/"))
    if not project.discovery.holders(branch) and os.path.isfile(os.path.join(usual, ".git")):
        try_git(here.root, "worktree", "repair", usual)  # it may have moved with the project
    for checkout in list_checkouts(here):
        if checkout.branch == branch and not checkout.linked:
            reason = f"The branch {branch} is checked out in the main checkout, {checkout.root}."
            raise Pause(reason, "Switch that to another branch, or use `isolation` current there.")
        if checkout.branch == branch:
            if checkout.missing:
                _recreate(checkout)
            return checkout.root
    path = path or usual
    if is_inside(path, os.path.join(here.home, WORKTREES)):
        ensure_ignored(here, [f"{WORKTREES}/"])
    return add_worktree(here, path, branch, None if branch in project.branches else start).root


def _recreate(worktree: Checkout) -> None:
    """Fill the folder again from its index, which a prune would throw away with staged work."""
    root = worktree.root
    if layout.list_folder(root, ""):
        reason = f"{root} is in the way: it has files, but is no longer a worktree."
        raise Pause(reason, "Move it away, then try again.")
    with repository_lock(worktree):
        os.makedirs(root, exist_ok=True)
        git(root, f"--git-dir={worktree.git_dir}", "--work-tree=.", "checkout-index", "-au")
        write_atomically(os.path.join(root, ".git"), f"gitdir: {worktree.git_dir}\n")


def mend(project: Project, change: Change) -> Change:
    """Bring back a folder or files that are gone, or follow a worktree that has moved."""
    branch = change.record.change_branch
    if change.root not in project.discovery.checkouts:
        change.root = _worktree_for(project, branch, branch, change.root)
    elif project.discovery.checkouts[change.root].linked:
        try_git(change.root, "worktree", "repair")  # in case it was moved by hand
    change = _settled_in(project, change, locate(change.root))
    project.bind(change)
    return change


def _settled_in(project: Project, change: Change, checkout: Checkout) -> Change:
    """The Change in `checkout`, written there if it is absent, or present as an older commit."""
    name, root, branch = change.name, checkout.root, checkout.branch or ""
    files, binding = files_on_disk(root, name), project.bindings.load(name)
    outdated = (
        binding is not None
        and (
            branch == binding.branch
            or project.branches.identity(branch, folder_of(name)) == binding.committed
        )
        and files == project.branches.change_files(branch, name)
    )
    if outdated or not files:
        for path in files.keys() - change.files.keys():
            layout.write_exactly(root, f"{folder_of(name)}/{path}", None)
        # The record goes last, since it is what makes the folder a Change.
        for path in sorted(change.files, key=RECORD.__eq__):
            if files or layout.read(root, f"{folder_of(name)}/{path}") is None:
                layout.write(root, f"{folder_of(name)}/{path}", change.files[path])
    return Change(name, files_on_disk(root, name), root)


def rebind(project: Project, name: str | None, target: str | None) -> Change:
    here, branch = project.here, _branch_here(project)
    change = project.choose(name)
    if not change.obstacle:
        project.writable(change.name)  # one that is in order stays where it is
    elif project.is_journalled(change) or (change.files and not change.sound_record):
        raise change.obstacle
    record = Change(
        change.name, files_on_disk(here.root, change.name) or change.files, here.root
    ).record
    renamed_target = record.target_branch == record.change_branch and (
        record.target_branch not in project.branches
    )
    target = _existing(project, target or (branch if renamed_target else record.target_branch))
    change = _settled_in(project, change, here)
    if record.isolation == "worktree" and not here.linked:
        change.set("isolation", "current" if branch == target else "branch")
    change.set("change_branch", branch)
    change.set("target_branch", target)
    project.bind(change)
    return change
