"""Removing a worktree without losing anything that a person made."""

from __future__ import annotations

import os

from skillpress_runtime.core.checkout import Checkout
from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.core.files import FileLock
from skillpress_runtime.core.git import (
    commit_of,
    git,
    remove_empty_parents,
    repository_lock,
    try_git,
)
from skillpress_runtime.core.operations import Reply
from skillpress_runtime.worktrees import environment, history, services, trust
from skillpress_runtime.worktrees.commands import log_path, run_hook
from skillpress_runtime.worktrees.config import HOOKS
from skillpress_runtime.worktrees.local_files import rescue
from skillpress_runtime.worktrees.ports import is_free
from skillpress_runtime.worktrees.processes import (
    mark_for,
    occupants,
    process_table,
    stop_trees,
    tree_of,
)
from skillpress_runtime.worktrees.project import Project, folder_is_gone
from skillpress_runtime.worktrees.registry import Record
from skillpress_runtime.worktrees.stakes import Stakes, abridged, itemised


def remove(project: Project, record: Record, checkout: Checkout, mode: str, force: bool) -> Reply:
    branch = checkout.branch
    if branch is None and mode != "keep_branch":
        raise Refusal(f"{checkout.root} is on no branch. Switch to one, or use `keep_branch`.")
    doomed = branch if mode == "delete_branch" else None
    if doomed and doomed in history.trunks(project):
        raise Refusal(f"{branch} is where work is merged, so it is kept. Use `keep_branch`.")
    review(project, record, checkout, doomed, force)
    hook = _approved_hook(project, checkout, force)
    reply: Reply = {"removed": checkout.root, "branch": branch}
    if branch and mode == "promote":
        reply["pushed_to"] = _push(project, checkout, branch)
    services.halt(project, record, checkout)
    if hook:
        _run_pre_remove(project, record, checkout, hook, force)
    if ran := [each for each in HOOKS if os.path.exists(log_path(checkout, each))]:
        stop_trees([mark_for(record.name, each) for each in ran])  # what they left running
    with repository_lock(checkout) as lock:
        # All of that took time, so what is at stake is read again at the last moment.
        reply.update(_save(record, review(project, record, checkout, doomed, force)))
        if record.phase == "ready":
            record = project.registry.save(record._replace(phase="removing"))
        delete_worktree(project, record, lock, reply.get("saved_to"))
    leases = project.registry.leases(record.name)
    reply["freed_ports"] = {service: lease.port for service, lease in leases.items()}
    if taken := [lease for lease in leases.values() if not is_free(lease.port)]:
        project.notes.append(services.describe_taken(taken))
    forget(project, record)
    reply["branch_deleted"] = doomed is not None and _delete_branch(project, record, doomed, force)
    return {**reply, "main_checkout": project.main}


def review(
    project: Project, record: Record, checkout: Checkout, doomed: str | None, force: bool
) -> Stakes:
    """Refuse if removing the worktree, and deleting the `doomed` branch, would lose anything."""
    if checkout.lock_reason not in (None, services.IN_USE):
        raise Refusal(
            f"{checkout.root} is locked ({checkout.lock_reason or 'no reason given'}). "
            "If the user agrees, run `git worktree unlock` on it first."
        )
    stakes = Stakes(project, checkout)
    if stakes.nested:
        title = f"{checkout.root} holds a nested worktree; remove or move that first"
        raise Refusal(itemised(title, stakes.nested), nested=stakes.nested)
    if force:
        return stakes
    objections = stakes.objections()
    if checkout.missing:
        objections.append(folder_is_gone(checkout))
    if doomed and (commits := history.unmerged_commits(project, doomed, record.base)):
        title = f"Unmerged commits on {doomed}; merge them, or use `keep_branch` or `promote`"
        objections.append(itemised(title, commits))
    if inside := _strangers_inside(project, record):
        title = f"In use by a process inside it; `cd {project.home}` there, or end it"
        objections.append(itemised(title, inside))
    if objections:
        advice = "Use `force` only if the user has seen this and agrees."
        raise Refusal("\n".join([f"{checkout.root} was not removed.", *objections, advice]))
    return stakes


def delete_worktree(
    project: Project, record: Record, lock: FileLock, saved_to: str | None = None
) -> None:
    """If git fails, that is reported as it is: nothing is deleted behind its back."""
    try:
        git(project.anchor.root, "worktree", "remove", "--force", "--", record.path, holding=lock)
    except Refusal as refusal:
        copies = f" Copies of its own files are in {saved_to}." if saved_to else ""
        advice = f"Show this to the user; delete nothing yourself.{copies}"
        raise Refusal(f"{refusal}\n{advice}") from None


def forget(project: Project, record: Record) -> None:
    """Free the ports of a worktree that has gone, and the folders that were made to hold it."""
    if record.path.replace(os.sep, "/").endswith("/" + record.branch):
        with repository_lock(project.anchor):  # git may be about to add a worktree in one
            remove_empty_parents(record.path, record.branch.count("/") + 1)
    project.registry.forget(record)


def _save(record: Record, stakes: Stakes) -> Reply:
    """Copy the files that would be lost, and account for whatever cannot be copied."""
    lists = {
        "saved": stakes.to_save,
        "not_saved": stakes.too_big,
        "dropped_commits": stakes.unreachable,
    }
    reply: Reply = {key: abridged(items) for key, items in lists.items() if items}
    if stakes.to_save:
        reply["saved_to"] = rescue(record.name, record.path, stakes.to_save)
    return reply


def _strangers_inside(project: Project, record: Record) -> list[str]:
    """The shells, editors and agents that would be left in a folder that no longer exists."""
    inside = occupants(record.path)
    table = process_table() if inside else []
    tasks = (*project.registry.leases(record.name), *HOOKS)
    ours = tree_of([mark_for(record.name, task) for task in tasks], table)
    strangers = {each.pid for each in table if each not in ours}  # and are still alive
    return [f"{name} (pid {pid})" for pid, name in inside.items() if pid in strangers]


def _approved_hook(project: Project, checkout: Checkout, force: bool) -> str | None:
    try:
        hook = None if checkout.missing else project.config.hooks.get("pre_remove")
        if hook:
            trust.require_approval(project)
    except Refusal as refusal:
        if not force:
            raise
        project.notes.append(f"pre_remove was skipped. {str(refusal).splitlines()[0].rstrip(':')}")
        return None
    return hook


def _run_pre_remove(
    project: Project, record: Record, checkout: Checkout, command: str, force: bool
) -> None:
    variables = environment.provide(project, record, checkout).variables
    try:
        run_hook(checkout, record.name, "pre_remove", command, variables)
    except Refusal as refusal:
        if not force:
            advice = "Its services were stopped, but it was not removed. Fix that, or use `force`."
            raise Refusal(f"{refusal}\n{advice}") from None
        project.notes.append(str(refusal))


def _push(project: Project, checkout: Checkout, branch: str) -> str:
    folder = project.anchor.root if checkout.missing else checkout.root
    remotes = git(folder, "remote").splitlines()
    settings = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    preferred = [*(try_git(folder, "config", setting) for setting in settings), "origin"]
    remote = next((each for each in preferred if each in remotes), None)
    if remote is None and len(remotes) != 1:
        raise Refusal(
            f"Nothing was removed: there is no remote to push {branch} to. Add one named origin, "
            "set `remote.pushDefault`, or use `keep_branch`."
        )
    remote, ref = remote or remotes[0], f"refs/heads/{branch}"
    try:
        git(folder, "push", "--set-upstream", "--", remote, f"{ref}:{ref}")
    except Refusal as refusal:
        raise Refusal(f"{refusal}\nNothing was removed. Put that right, then call again.") from None
    return f"{remote}/{branch}"


def _delete_branch(project: Project, record: Record, branch: str, force: bool) -> bool:
    # Asked again under the lock: two branches that go at once could each vouch for the other.
    with repository_lock(project.anchor) as lock:
        if history.unmerged_commits(project, branch, record.base):
            if not force:
                project.notes.append(f"{branch} was kept: it now has unmerged commits.")
                return False
            tip = commit_of(project.anchor.root, f"refs/heads/{branch}")
            project.notes.append(f"{branch} was not merged. `git branch NAME {tip}` restores it.")
        try:
            git(project.anchor.root, "branch", "--delete", "--force", "--", branch, holding=lock)
        except Refusal as refusal:
            project.notes.append(f"{branch} was kept. {refusal}")
            return False
    return True
