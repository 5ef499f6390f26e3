"""Putting right what a killed call, or a removal by other means, left behind.

A call holds its worktree's lock, and the system releases that when it dies. So a record that is
not `ready` while its lock is free belongs to a call that will never finish.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skillpress_runtime.core.checkout import Checkout
from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.core.files import read_text
from skillpress_runtime.core.git import commit_of, repository_lock, run_git
from skillpress_runtime.worktrees import remove, services
from skillpress_runtime.worktrees.config import HOOKS
from skillpress_runtime.worktrees.environment import ENV_FILE
from skillpress_runtime.worktrees.local_files import rescue
from skillpress_runtime.worktrees.ports import is_free
from skillpress_runtime.worktrees.processes import mark_for, stop_trees
from skillpress_runtime.worktrees.project import ADDING, Project, mark, marked_name
from skillpress_runtime.worktrees.registry import Record


@contextmanager
def claim(project: Project, name: str) -> Iterator[None]:
    """Repair the repository's other worktrees, then hold this one, repaired too."""
    _repair(project, but=name)
    with project.lock(name):
        _settle(project, name)
        yield


@contextmanager
def claim_existing(project: Project, worktree: str | None) -> Iterator[tuple[Record, Checkout]]:
    try:
        _, name = project.find(worktree)
    except Refusal:
        _repair(project)  # it may be one that a killed call had not yet marked as ours
        _, name = project.find(worktree)
    with claim(project, name):
        checkout = project.named(name)
        if checkout is None:
            raise Refusal("That worktree has just been removed. Call worktree_status.")
        yield project.record_of(checkout, name), checkout


def take_over(project: Project, record: Record, git_dir: str) -> Record:
    """Mark the worktree that git has just added, and lift the lock that stood for the mark."""
    mark(git_dir, record.name)
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(git_dir, "locked"))
    return project.registry.save(record._replace(phase="preparing", git_dir=git_dir))


def undo_create(project: Project, record: Record) -> str:
    """Leave no branch, folder or lease of a failed create. Returns a word on any files saved."""
    record = _settle_adding(project, record) if record.phase == "adding" else record
    saved_to = None
    if checkout := project.named(record.name):
        with repository_lock(project.anchor) as lock:
            # A setup can take minutes, and someone may have begun to work here meanwhile.
            if files := remove.review(project, record, checkout, None, force=True).to_save:
                saved_to = rescue(record.name, record.path, files)
            remove.delete_worktree(project, record, lock, saved_to)
    _drop_new_branch(project, record)
    remove.forget(project, record)
    return f" Copies of the files written there are in {saved_to}." if saved_to else ""


def _repair(project: Project, but: str | None = None) -> None:
    for record in project.registry.records():
        if record.name != but and not _is_sound(record):
            _sweep(project, record)


def _is_sound(record: Record) -> bool:
    return record.phase == "ready" and marked_name(record.git_dir) == record.name


def _sweep(project: Project, record: Record) -> None:
    if record.repository == project.repository:
        # A refusal means that the call is alive, or that the worktree has work in it and stays.
        with suppress(Refusal, OSError), project.lock(record.name, timeout=0):
            if unfinished := _settle(project, record.name):
                _undo_if_untouched(project, unfinished)
    elif record.phase == "ready" or not os.path.isdir(record.repository):
        # Another repository's worktree has gone. Should it come back, its marker restores it.
        leases = project.registry.leases(record.name).values()
        if all(is_free(lease.port) for lease in leases if lease.started):
            project.registry.forget(record)


def _undo_if_untouched(project: Project, record: Record) -> None:
    checkout = project.named(record.name)
    if checkout and record.start in (None, commit_of(checkout.root, "HEAD")):
        remove.review(project, record, checkout, None, force=False)
        saved = undo_create(project, record)
        project.notes.append(f"An interrupted create of {record.branch} was undone.{saved}")


def _settle(project: Project, name: str) -> Record | None:
    """With its lock held, make a record agree with git. Returns it if its setup is unfinished."""
    record = project.registry.record(name)
    if record is None or _is_sound(record):
        return None
    stop_trees([mark_for(name, hook) for hook in HOOKS])
    with repository_lock(project.anchor):
        pass  # git holds it until it has finished what the killed call asked of it
    if record.phase == "adding":
        record = _settle_adding(project, record)
    checkout = project.named(name)
    if checkout is None:
        services.halt(project, record, None)
        if record.phase in ("adding", "preparing"):
            _drop_new_branch(project, record)
        remove.forget(project, record)
        return None
    record = project.record_of(checkout, name)
    if record.phase == "removing":  # git never began, or gave up
        project.registry.save(record._replace(phase="ready"))
    if record.phase != "preparing":
        return None
    for file in [] if checkout.missing else os.listdir(checkout.root):
        if file.startswith(ENV_FILE + ".") and file.endswith(".tmp"):
            os.unlink(os.path.join(checkout.root, file))
    return record


def _settle_adding(project: Project, record: Record) -> Record:
    """Take over the worktree if git finished adding it; delete it if git was itself cut short."""
    admin = os.path.join(project.repository, "worktrees")
    for entry in os.listdir(admin) if os.path.isdir(admin) else []:
        git_dir = os.path.join(admin, entry)
        reason = read_text(os.path.join(git_dir, "locked")).strip()
        if reason != ADDING + record.name and marked_name(git_dir) != record.name:
            continue
        if os.path.exists(os.path.join(git_dir, "index")):  # which git writes last
            return take_over(project, record, git_dir)
        import shutil

        # No git command can remove this much of a worktree, and nobody was told where it is.
        with repository_lock(project.anchor):
            if _is_begun_by(git_dir, record.path):
                shutil.rmtree(record.path)
            shutil.rmtree(git_dir)
    return record


def _is_begun_by(git_dir: str, path: str) -> bool:
    if not os.path.isdir(path):
        return False
    link = os.path.join(path, ".git")
    target = read_text(link).strip().removeprefix("gitdir: ") if os.path.isfile(link) else ""
    if target:
        return os.path.realpath(os.path.join(path, target)) == git_dir
    return not os.path.isdir(link) and {*os.listdir(path)} <= {".git"}


def _drop_new_branch(project: Project, record: Record) -> None:
    """Only one that we made and that has no commit of its own. Git keeps one that is in use."""
    folder = project.anchor.root
    with repository_lock(project.anchor) as lock:
        if record.start and commit_of(folder, f"refs/heads/{record.branch}") == record.start:
            run_git(folder, "branch", "--delete", "--force", "--", record.branch, holding=lock)
