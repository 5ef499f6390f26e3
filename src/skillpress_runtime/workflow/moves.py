"""Every way in which a session changes state. Each is one transaction, or a refusal."""

from __future__ import annotations

from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.workflow.machine import RETURN
from skillpress_runtime.workflow.session import USER, Session

MAX_REASON = 2000
# Stop reminders between two prompts of the user's.
MAX_REMINDERS = 2


def transition(
    session: Session, target: str, reason: str, who: str, origin: str | None = None
) -> None:
    """Take one step. With `origin`, only if the session is still there."""
    reason = _checked(reason)
    with session.editing():
        require_unlocked(session)
        if origin is not None and origin != session.state:
            raise _refusal(session, f"The state is `{session.state}`, not `{origin}`.")
        if target == RETURN and session.interrupted:
            target = session.interrupted
        if target not in session.next_states:
            raise _refusal(session, f"`{session.state}` does not lead to `{target}`.")
        preempting = session.machine.states[target].kind == "preempt"
        _enter(session, target, reason, who, session.state if preempting else None)


def roll_back(session: Session, target: str) -> None:
    """The user's way back to a state that is in this session's log."""
    with session.editing():
        visits = session.visits()
        if target not in visits:
            raise Refusal(
                f"`{target}` is not in this session's log, which has {', '.join(visits)}."
            )
        if target == session.state:
            raise Refusal(f"The state is `{target}` already.")
        interrupted = visits[target]["interrupted"]
        if interrupted not in session.machine.states:
            interrupted = None
        _enter(session, target, "Rolled back.", USER, interrupted)


def resume(session: Session, source_id: str | None, who: str) -> None:
    """Take over another session's unfinished work, which leaves that session idle."""
    store, machine = session.store, session.machine
    with session.editing():
        require_unlocked(session)
        if not session.at_entry:
            raise _refusal(session, f"Work can be taken over only in `{machine.entry}`.")
        source = Session(store, _chosen_work(session, source_id))
        target, interrupted = source.state, source.interrupted
        if not {target, interrupted or target} <= machine.states.keys():
            raise Refusal(f"Session {source.id} is in a state that this workflow does not have.")
        store.run(
            "UPDATE OR IGNORE checks SET session = ? WHERE session = ?", session.id, source.id
        )
        for root in source.work_places():
            session.note_edit(root)
        reason = f"Took over from session {source.id}."
        try:
            _enter(session, target, reason, who, interrupted)
        except Refusal:  # the work is past a gate, and its evidence has gone stale
            gate = machine.gate_before(session.state, target) or target
            _enter(session, gate, f"{reason} It needs a fresh check.", who, None)
        handover = f"Session {session.id} took over this session's work in `{source.state}`."
        source.move(source.machine.entry, handover, who)
        source.tell_user(handover)


def release_stop_block(session: Session, reason: str, who: str) -> None:
    reason = _checked(reason)
    with session.editing():
        require_unlocked(session)
        session.update(reminders=MAX_REMINDERS)
        session.note(f"Stop released: {reason}", who)


def set_free(session: Session, free: bool) -> None:
    with session.editing():
        if session.free != free:
            session.update(free=free)
            session.note(f"Free mode {'on' if free else 'off'}.", USER)


def require_unlocked(session: Session) -> None:
    if session.free:
        raise Refusal(
            "The user has turned free mode on, which locks this tool. Work as they ask; only "
            "they can turn it off.",
            state=session.state,
            free=True,
        )


def _enter(session: Session, target: str, reason: str, who: str, interrupted: str | None) -> None:
    """The one door to a state, so that no way in can miss a gate."""
    if session.machine.gate_before(session.state, target):
        from skillpress_runtime.workflow.gate import accepted_evidence

        evidence = accepted_evidence(session)
        reason = f"{reason}\n{evidence}"
        if not session.machine.checks:
            session.tell_user(f"{evidence} The agent chose it; workflow.yaml can name `checks`.")
    session.move(target, reason, who, interrupted)


def _chosen_work(session: Session, wanted: str | None) -> str:
    work = session.unfinished_elsewhere(limit=-1)
    matches = [each["session"] for each in work if wanted in (None, each["session"])]
    if len(matches) == 1:
        return matches[0]
    if not work:
        raise _refusal(session, "No other session has unfinished work.")
    latest = "; ".join(
        f"{each['session']} in {each['state']} ({each['time']})" for each in work[:5]
    )
    raise Refusal(
        f"Pass as `from_session` the one that the user means: {latest}.", unfinished=work[:5]
    )


def _checked(reason: str) -> str:
    if not 0 < len(reason.strip()) <= MAX_REASON:
        raise Refusal(f"Give a `reason` of 1 to {MAX_REASON} characters. It stays in the history.")
    return reason.strip()


def _refusal(session: Session, cause: str) -> Refusal:
    legal = session.next_states
    return Refusal(
        f"{cause} Legal next states: {', '.join(legal)}.", state=session.state, next=legal
    )
