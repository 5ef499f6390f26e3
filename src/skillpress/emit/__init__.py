"""Bring an output folder in line with a build, touching only what skillpress wrote there."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skillpress.emit.diff import Diff, compare
from skillpress.emit.record import Owned, encode_record, read_record
from skillpress.emit.write import Progress, apply
from skillpress.files import RECORD_FILE
from skillpress.pipeline import Build
from skillpress.problems import BadInputError, Place, Problems, refuse
from skillpress_runtime.core.files import write_atomically


def check_output(source: Path, output: Path) -> None:
    """Refuse an output that holds the source, or lies among its components."""
    source, output = source.resolve(), output.resolve()
    inputs = ("skills", "commands", "agents", "hooks", "harnesses", "templates", ".git")
    if source.is_relative_to(output) or any(output.is_relative_to(source / i) for i in inputs):
        raise _overlap(output)


def _overlap(output: Path) -> BadInputError:
    cause = "Building here would overwrite the source."
    return refuse("output-overlap", Place(str(output)), cause, "Choose another folder with -o.")


def stale(build: Build, output: Path, keep_others: bool = False) -> Diff:
    """What `emit` would do."""
    with _reporting(output):
        return _survey(build, output, read_record(output), keep_others)[0]


def emit(build: Build, output: Path, keep_others: bool = False, progress: Progress = iter) -> Diff:
    """With `keep_others`, the files of harnesses that are not in this build stay."""
    with _reporting(output), locked(output):
        earlier = read_record(output)
        diff, obstacles = _survey(build, output, earlier, keep_others)
        ours = {path for paths in earlier.values() for path in paths}
        _refuse_foreign(output, diff, obstacles, ours)
        now = (earlier if keep_others else {}) | {
            h: sorted(plan) for h, plan in build.plans.items()
        }
        if diff.missing or diff.changed or diff.surplus:
            _write(build, output, diff, earlier, now, progress)
        elif now != earlier:
            write_atomically(output / RECORD_FILE, encode_record(now))
        return diff


def _survey(
    build: Build, output: Path, earlier: Owned, keep_others: bool
) -> tuple[Diff, list[str]]:
    check_output(build.project.source, output)
    rebuilt = [name for name in earlier if name in build.plans or not keep_others]
    return compare(_prefix(output), build.plan, {path for h in rebuilt for path in earlier[h]})


def _refuse_foreign(output: Path, diff: Diff, obstacles: list[str], ours: set[str]) -> None:
    problems = Problems()
    # Where a folder of ours becomes a file, or the reverse, the surplus makes the room.
    cleared = {path[:end] for path in diff.surplus for end in _folder_ends(path)} | set(
        diff.surplus
    )
    for path in [*obstacles, *(path for path in diff.changed if path not in ours)]:
        if path not in cleared and path.lower() not in map(str.lower, diff.surplus):
            cause = "This is in the way, and skillpress did not write it."
            fix = "Move it away, or choose another folder with -o."
            problems.error("foreign-file", Place(str(output / path)), cause, fix)
    problems.stop_on_errors()


def _folder_ends(path: str) -> list[int]:
    return [index for index, letter in enumerate(path) if letter == "/"]


def _write(
    build: Build, output: Path, diff: Diff, earlier: Owned, now: Owned, progress: Progress
) -> None:
    record = output / RECORD_FILE
    # Claim the new files first. If we are killed, the next build knows them for its own.
    claimed = now | {h: list({*paths, *now.get(h, ())}) for h, paths in earlier.items()}
    if diff.missing:
        write_atomically(record, encode_record(claimed))
    try:
        apply(_prefix(output), build.plan, diff, progress)
    except BaseException:
        if earlier:
            write_atomically(record, encode_record(earlier))
        else:
            record.unlink(missing_ok=True)
        raise
    if earlier and now != earlier:
        write_atomically(record, encode_record(now))


def _prefix(output: Path) -> str:
    return os.path.join(output, "")


@contextmanager
def locked(output: Path) -> Iterator[None]:
    """Two builds take turns. The lock is on the folder itself, so it leaves no file behind."""
    output.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(output, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _reporting(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = Place(str(error.filename or output))
        cause = f"The output could not be updated: {error.strerror or error}."
        raise refuse(
            "unwritable", place, cause, "It is as it was. Mend that, and build again."
        ) from None
