"""Replies: where each Change stands, and the next action."""

from __future__ import annotations

from skillpress_runtime.changes import proof, shape
from skillpress_runtime.changes.baseline import baselines, staleness
from skillpress_runtime.changes.change import Change
from skillpress_runtime.changes.layout import BRIEF, RECORD, folder_of
from skillpress_runtime.changes.pause import Pause
from skillpress_runtime.changes.project import Project
from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.core.operations import Reply


def status(project: Project) -> Reply:
    """Only the Changes of the caller's checkout have their work tree hashed."""
    here = project.here.root
    active = [describe(project, each, {}, each.root == here) for each in project.changes.values()]
    unmerged = [describe_archived(project, each.name, {}) for each in project.history.unmerged()]
    local = [each for each in active + unmerged if each["project_root"] == here]
    if len(local) == 1:
        action = f"{local[0]['name']}: {local[0]['next']}"
    elif active or unmerged:
        action = "Call `resume` for the Change to work on, or `new` for another."
    else:
        action = "Call `new` to start a Change."
    conflicts = [{"spec": spec, "changes": names} for spec, names in project.conflicts.items()]
    return {"changes": active + unmerged, "conflicts": conflicts, "next": action}


def describe(project: Project, change: Change, facts: Reply, with_evidence: bool = True) -> Reply:
    record = change.sound_record
    reply: Reply = {
        "name": change.name,
        "phase": record and record.phase,
        "project_root": change.root or None,
    }
    if record:
        reply.update(
            isolation=record.isolation,
            change_branch=record.change_branch,
            target_branch=record.target_branch,
            specs=record.specs,
        )
    reply["warnings"] = [
        f"{capability} is also declared by {', '.join(names)}: whichever is archived later "
        "must realign."
        for capability, names in project.rivals(change).items()
    ]
    try:
        action = _next_action(project, change, reply, with_evidence)
    except (Refusal, OSError) as failure:
        pause = Pause.of(failure)
        reply["problem"], action = pause.reason, pause.action
    if change.root not in ("", project.here.root) and not change.obstacle:
        action = f"Go on in {change.root}. {action}"
    return {**reply, **facts, "next": action}


def _next_action(project: Project, change: Change, reply: Reply, with_evidence: bool) -> str:
    """Raises what stands in the way. Adds the evidence to `reply`, where it is looked at."""
    if change.obstacle:
        raise change.obstacle
    record, folder = change.record, folder_of(change.name)
    if refusal := staleness(change, baselines(project, change)):
        raise refusal
    if record.phase == "shape":
        if with_evidence:
            change.check_proposals()
        if record.acceptance:
            return "Agree the requirements and acceptance items with the user, then call `confirm`."
        return (
            f"Write {folder}/{BRIEF}, `declare` each spec that changes and edit its proposal, and "
            f"list the acceptance items in {folder}/{RECORD}. Then call `confirm`."
        )
    shape.require_confirmed(change, dry_run=True)
    if not with_evidence:
        return "Build it, then call `verify`." if record.phase == "build" else "Call `verify`."
    reply["acceptance"] = proof.standing(change)
    if lacking := proof.unproven(change, reply["acceptance"]):
        reply["check_command"] = proof.check_command(change)
        return "Build it. " * (record.phase == "build") + lacking.action
    questions = ["which Change goes first"] * bool(project.rivals(change))
    if record.change_branch != record.target_branch:
        questions.append("whether to merge, push or keep the branch")
    asking = f" Ask the user {', and '.join(questions)}." * bool(questions)
    return f"Commit the code.{asking} Then call `archive`."


def describe_archived(project: Project, name: str, facts: Reply) -> Reply:
    archived = project.history.receipt(name)
    assert archived is not None
    branch, target = archived.branch, archived.target
    root = next(iter(project.discovery.holders(branch)), None)
    merged = project.history.is_merged(archived)
    if facts.get("pushed_to") and not merged:
        action = f"Open a pull request from {branch} to {target}."
    elif not merged:
        action = f"When the user wants it in {target}, call `archive` with `finish` merge or push."
    elif root and branch != target and project.discovery.checkouts[root].linked:
        action = f"It was merged into {target}. Leave the worktree {root}; it can be removed."
    elif root and branch != target:
        action = f"It was merged into {target}. Switch {root} back to that branch."
    else:
        action = "It is done. Call `new` for the next Change."
    if facts.get("must_realign"):
        action += f" {', '.join(facts['must_realign'])} must now `realign`."
    return {
        "name": name,
        "phase": "archived",
        "project_root": root,
        "change_branch": branch,
        "target_branch": target,
        "merged": merged,
        **facts,
        "next": action,
    }


def show_status(reply: Reply) -> str:
    """`status` for a terminal: a few lines a Change."""
    lines = []
    for change in reply["changes"]:
        route = " -> ".join(
            dict.fromkeys(change.get(key, "") for key in ("change_branch", "target_branch"))
        )
        lines.append(f"{change['name']}  [{change['phase'] or 'unreadable'}]  {route}".rstrip())
        evidence = [f"{item['id']} {item['evidence']}" for item in change.get("acceptance", ())]
        rows = [
            ("folder", change["project_root"]),
            ("specs", ", ".join(f"{a} {name}" for name, a in change.get("specs", {}).items())),
            ("evidence", ", ".join(evidence)),
            *(("warning", warning) for warning in change.get("warnings", ())),
            ("problem", change.get("problem")),
            ("next", change["next"]),
        ]
        lines += [f"  {label + ':':<10}{text}" for label, text in rows if text] + [""]
    return "\n".join([*lines, f"next: {reply['next']}"])
