"""Merging and pushing an archived Change. A merge is worked out before any checkout is touched."""

from __future__ import annotations

import os
from collections.abc import Collection

from skillpress_runtime.changes import spec
from skillpress_runtime.changes.history import Archived
from skillpress_runtime.changes.layout import CHANGES, in_style_of, spec_file
from skillpress_runtime.changes.pause import Pause
from skillpress_runtime.changes.project import Project
from skillpress_runtime.core.checkout import list_checkouts
from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.core.files import read_text
from skillpress_runtime.core.git import git, run_git, try_git


def uncommitted(root: str, *left_out: str) -> list[str]:
    exclusions = [f":(exclude,literal){path}" for path in left_out]
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    return [row[3:] for row in git(root, "status", *options, "--", *exclusions).split("\0")[:-1]]


def require_committed(root: str, capabilities: Collection[str] = ()) -> None:
    """What is delivered must be what was verified."""
    if paths := uncommitted(root, CHANGES, *map(spec_file, capabilities)):
        more = f" and {len(paths) - 10} more" * (len(paths) > 10)
        raise Pause(
            f"Work in {root} is not committed, and would be left behind: "
            f"{', '.join(paths[:10])}{more}.",
            "Commit it, which keeps the evidence valid, then call `archive`.",
        )


def merge_code(project: Project, branch: str, target: str, capabilities: Collection[str]) -> str:
    """The tree of git's merge, in which the specs of `capabilities` stay as the target has them.

    Git is not shown that the branch changed those. It would merge them by lines, and take the
    archived copy of a deleted spec for a rename.
    """
    root, branches = project.here.root, project.branches
    ours, theirs = branches.tips[branch], branches.tips[target]
    fork = try_git(root, "merge-base", ours, theirs) or ""
    at_fork = {file: branches.identity(fork, file) for file in map(spec_file, capabilities)}
    if any(branches.identity(ours, file) != blob for file, blob in at_fork.items()):
        ours = git(root, "commit-tree", "-p", ours, "-m", "Code", _tree_with(root, ours, at_fork))
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    done = run_git(root, "merge-tree", *options, theirs, ours)
    if done.returncode > 1 or not done.stdout:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise Pause(
            f"git cannot try a merge of {branch} into {target} (it takes git 2.38): {said}",
            "Call `archive` with `finish` keep, then merge with git.",
        )
    tree, *conflicts = done.stdout.decode("utf-8", "surrogateescape").rstrip("\0").split("\0")
    if done.returncode:
        raise Pause(
            f"{branch} conflicts with {target} in {', '.join(conflicts) or 'a renamed folder'}.",
            f"Merge {target} into {branch} with git, resolve that, and run the checks again. "
            "Then call `archive`.",
            git_conflicts=conflicts,
        )
    return tree


def _tree_with(root: str, tree: str, blobs: dict[str, str]) -> str:
    """`tree` with the given blob at each path; an empty id removes the file."""
    import tempfile

    entries = "".join(
        f"100644 {blob}\t{path}\0" if blob else f"0 {tree}\t{path}\0"
        for path, blob in blobs.items()
    )
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        git(root, "read-tree", tree, env=index)
        git(root, "update-index", "-z", "--index-info", stdin=entries.encode(), env=index)
        return git(root, "write-tree", env=index)


def merge(project: Project, archived: Archived, *, dry_run: bool = False) -> None:
    root, tips = project.here.root, project.branches.tips
    branch, target = archived.branch, archived.target
    if project.history.is_merged(archived):
        return
    for end in (branch, target):
        if end not in tips:
            raise Pause(f"The branch {end} was renamed or deleted.", "Merge with git instead.")
    for holder in project.discovery.holders(branch):
        require_committed(holder)
    is_ahead = try_git(root, "merge-base", tips[target], tips[branch]) == tips[target]
    commit = tips[branch] if is_ahead else _merge_commit(project, archived)
    if not dry_run:
        _advance(project, target, commit)


def _advance(project: Project, target: str, commit: str) -> None:
    """Fast-forward `target`, and its files where it is checked out."""
    if holders := project.discovery.holders(target):
        options = ("--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash")
        git(holders[0], "merge", *options, commit, holding=project.lock)
        return
    for checkout in list_checkouts(project.here):
        for state in ("rebase-merge", "rebase-apply"):
            rebased = read_text(os.path.join(checkout.git_dir, state, "head-name")).strip()
            if rebased == f"refs/heads/{target}":
                reason = f"{target} is being rebased in {checkout.root}."
                raise Pause(reason, "Call `archive` again when that is done.")
    update = (f"refs/heads/{target}", commit, project.branches.tips[target])
    git(project.here.root, "update-ref", "-m", "merge a Change", *update, holding=project.lock)


def _merge_commit(project: Project, archived: Archived) -> str:
    """Git merges the code; specs are merged by requirement, where git would go by lines."""
    root, tips, history = project.here.root, project.branches.tips, project.history
    branch, target = archived.branch, archived.target
    arriving = history.receipts(history.names_on(branch).keys() - history.names_on(target).keys())
    capabilities = {capability for each in arriving for capability in each.builds_on}
    code, blobs = merge_code(project, branch, target, capabilities), {}
    for capability in capabilities:
        file, text = spec_file(capability), _merged_spec(project, archived, arriving, capability)
        old = try_git(root, "cat-file", "blob", f"{tips[target]}:{file}")
        content = in_style_of(old, text).encode("utf-8", "surrogateescape")
        blobs[file] = text and git(root, "hash-object", "-w", "--stdin", stdin=content)
    tree = _tree_with(root, code, blobs)
    signing = ["-S"] * (try_git(root, "config", "--bool", "commit.gpgSign") == "true")
    parents = ("-p", tips[target], "-p", tips[branch])
    message = f"Merge branch '{branch}' into {target}"
    return git(root, "commit-tree", *signing, *parents, "-m", message, tree)


def _merged_spec(
    project: Project, archived: Archived, arriving: list[Archived], capability: str
) -> str:
    history, file = project.history, spec_file(capability)
    authors = [each for each in arriving if capability in each.builds_on]
    names = {name for each in authors for name in (each.name, *each.builds_on[capability])}
    chain = [each for each in history.pending(capability, archived.target) if each.name in names]
    on_target, on_branch = (
        project.branches.read(each, file) or "" for each in (archived.target, archived.branch)
    )
    try:
        text = history.applied(on_target, capability, chain)
    except Pause:
        tips = [project.branches.tips[each] for each in (archived.target, archived.branch)]
        fork = try_git(project.here.root, "merge-base", *tips) or ""
        if spec.same(on_target, project.branches.read(fork, file) or ""):
            return on_branch  # the user has resolved the clash there
        raise
    # The branch may have edited the spec again since its archive.
    at_archive = history.text_after(authors[-1], capability)
    merged = spec.merge(at_archive, on_branch, text)
    if merged.clashes:
        raise Pause(
            f"{archived.branch} and {archived.target} both changed {', '.join(merged.clashes)} "
            f"in {file}.",
            f"Merge {archived.target} into {archived.branch} with git, then call `archive`.",
        )
    return merged.text


def remote_for(root: str, branch: str) -> str:
    remotes = git(root, "remote").split()
    settings = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    for remote in (*(try_git(root, "config", key) for key in settings), "origin"):
        if remote and remote in remotes:
            return remote
    if len(remotes) == 1:
        return remotes[0]
    raise Pause(
        f"No remote is set for {branch}.",
        "Add one as `origin`, or call `archive` with `finish` merge or keep.",
    )


def push(root: str, branch: str) -> str:
    """The remote that it went to."""
    remote, reference = remote_for(root, branch), f"refs/heads/{branch}"
    try:
        git(root, "push", "--quiet", "--set-upstream", "--", remote, f"{reference}:{reference}")
    except Refusal as failure:
        raise Pause(
            str(failure), "Put that right, then call `archive` with `finish` push."
        ) from None
    return remote
