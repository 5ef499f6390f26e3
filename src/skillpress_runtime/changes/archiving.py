"""The end of a Change: what must hold before it is archived, and what the archive writes."""

from __future__ import annotations

from skillpress_runtime.changes import delivery, isolation, journal, layout, proof, shape, spec
from skillpress_runtime.changes.baseline import Baseline, baselines, staleness
from skillpress_runtime.changes.change import Change
from skillpress_runtime.changes.history import Archived
from skillpress_runtime.changes.layout import RECEIPT, RECORD, folder_of
from skillpress_runtime.changes.pause import Pause
from skillpress_runtime.changes.project import Project
from skillpress_runtime.changes.record import normal, with_field
from skillpress_runtime.changes.recovery import conclude
from skillpress_runtime.core.operations import Reply


def already_archived(project: Project, name: str | None) -> Archived | None:
    """The archived Change that a call means, if it means no active one."""
    if name:
        return None if normal(name) in project.changes else project.history.receipt(normal(name))
    if project.residents(project.here.root):
        return None
    history, branch = project.history, project.here.branch or ""
    own = [each for each in history.receipts(history.names_on(branch)) if each.branch == branch]
    return next((each for each in reversed(own) if each.target != branch), None)


def archive(
    project: Project, change: Change, lines: list[Baseline], finish: str, message: str | None
) -> None:
    edits, merging = _edits(project, change, lines), finish == "merge"
    journal.commit_to_archive(project, change, edits, message or f"Archive {change.name}", merging)
    conclude(project.here, change.name, merging, project.lock)


def deliver_later(project: Project, archived: Archived, finish: str, dry_run: bool) -> None:
    """Merge a Change that was archived and kept, or see that it is fit to be pushed."""
    if finish == "merge":
        delivery.merge(project, archived, dry_run=dry_run)
    elif finish == "push":
        for holder in project.discovery.holders(archived.branch):
            delivery.require_committed(holder)


def clear(
    project: Project, change: Change, finish: str, first: bool, dry_run: bool
) -> list[Baseline]:
    """Its baselines, if nothing stands in the way; otherwise a refusal with all that does."""
    shape.require_confirmed(change, dry_run=dry_run)
    lines = baselines(project, change)
    if refusal := staleness(change, lines):
        raise refusal
    checks = [
        *map(_overwritten_edits, lines),
        *(_hidden_from_git(line) for line in lines if finish != "merge"),
        proof.unproven(change, proof.standing(change)),
        _undeliverable(project, change, finish),
        None if first else _contest(project, change),
    ]
    if blockers := [each for each in checks if each]:
        details = {key: value for each in blockers for key, value in each.details.items()}
        del details["next"]
        reasons = "\n".join(each.reason for each in blockers)
        raise Pause(reasons, "\nThen: ".join(each.action for each in blockers), **details)
    return lines


def _contest(project: Project, change: Change) -> Pause | None:
    rivals = project.rivals(change)
    if not rivals:
        return None
    listing = "; ".join(f"{each} by {', '.join(names)}" for each, names in rivals.items())
    return Pause(
        f"Specs of {change.name} are also declared by other active Changes: {listing}.",
        f"Ask the user which goes first. If it is {change.name}, call `archive` with `first`; "
        "the others must then realign.",
        conflicts=[{"spec": each, "changes": project.conflicts[each]} for each in rivals],
    )


def _overwritten_edits(line: Baseline) -> Pause | None:
    proposal = line.change.proposal(line.capability)
    if spec.same(line.with_direct_edits(proposal), proposal):
        return None
    return Pause(
        f"{line.file} was edited on this branch, and the proposal would overwrite those edits.",
        f"Copy them into {line.change.where(line.file)} and call `confirm`, or undo them.",
    )


def _hidden_from_git(line: Baseline) -> Pause | None:
    change, record = line.change, line.change.record
    if not (titles := line.undone_unseen()):
        return None
    sources = dict.fromkeys([record.target_branch, *(each.branch for each in line.pending)])
    return Pause(
        f"{change.name} takes back an edit to {', '.join(titles)} in {line.file} that its branch "
        "does not have, so a merge by git would keep that edit.",
        f"Merge {' and '.join(sources)} into {record.change_branch} with git, and run the checks "
        "again. Then call `archive`.",
    )


def _undeliverable(project: Project, change: Change, finish: str) -> Pause | None:
    record = change.record
    merging = finish == "merge" and record.change_branch != record.target_branch
    try:
        journal.require_committable(project.here, change)
        if finish != "keep":
            delivery.require_committed(change.root, record.specs)
        if merging:
            delivery.merge_code(project, record.change_branch, record.target_branch, record.specs)
        if finish == "push":
            delivery.remote_for(change.root, record.change_branch)
    except Pause as pause:
        return pause
    return None


def _edits(project: Project, change: Change, lines: list[Baseline]) -> dict[str, str | None]:
    receipt = layout.dump_state(
        archived_at=proof.now(),
        branch=change.record.change_branch,
        target=change.record.target_branch,
        builds_on={line.capability: [each.name for each in line.pending] for line in lines},
        ahead_of=project.rival_names(change),
    )
    return {
        **{line.file: change.proposal(line.capability) or None for line in lines},
        **_final_record(change, "archived"),
        f"{folder_of(change.name)}/{RECEIPT}": receipt,
    }


def _final_record(change: Change, phase: str) -> dict[str, str | None]:
    return {f"{folder_of(change.name)}/{RECORD}": with_field(change.files[RECORD], "phase", phase)}


def abandon(project: Project, name: str, message: str | None) -> Reply:
    change = project.choose(name)
    name, binding = change.name, project.bindings.load(change.name)
    if binding and not binding.journal and _is_only_remembered(project, change, binding.branch):
        return _abandoned(name, project.bindings.set_aside(name))
    if binding and not binding.journal and binding.root == project.here.root and change.mendable:
        change = isolation.mend(project, change)  # deleted files, which the archive is to keep
    else:
        project.writable(name)
    journal.require_committable(project.here, change)
    edits = _final_record(change, "abandoned")
    journal.commit_to_archive(project, change, edits, message or f"Abandon {name}", False)
    project.bindings.forget(name)
    return _abandoned(name, layout.place(change.root, layout.archive_of(name)))


def _abandoned(name: str, kept_in: str) -> Reply:
    action = "The specs are unchanged. Ask the user what to do with any code written for it."
    return {"name": name, "phase": "abandoned", "kept_in": kept_in, "next": action}


def _is_only_remembered(project: Project, change: Change, branch: str) -> bool:
    """Whether the user has deleted its files, both on disk and on its branch."""
    committed = project.branches.identity(branch, folder_of(change.name))
    return not committed and not layout.files_on_disk(change.root, change.name)
