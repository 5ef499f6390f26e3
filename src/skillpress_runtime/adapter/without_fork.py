"""Running hooks on Windows, where a process cannot fork and `select` takes no pipes."""

from __future__ import annotations

import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from skillpress_runtime.adapter.processes import (
    CANNOT_START,
    SILENCE,
    TIMED_OUT,
    Result,
    argv_of,
    seconds_asked,
    stdin_for,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillpress_runtime.adapter.processes import Listener
    from skillpress_runtime.core.light_json import Json


def run_in_threads(
    jobs: list[tuple[Json, Json]], deadline: float, hear_later: Listener
) -> list[Result]:
    def run(job: tuple[Json, Json]) -> Result:
        result = _run(*job, deadline)
        if not seconds_asked(result.stdout):
            return result
        hear_later(job[0], result)
        return SILENCE

    with ThreadPoolExecutor(len(jobs) or 1) as pool:
        return list(pool.map(run, jobs))


def _run(hook: Json, event: Json, deadline: float) -> Result:
    seconds = min(hook["timeout"], deadline - time.monotonic())
    # Files, since whatever the hook starts would inherit a pipe and hold it open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            done = subprocess.run(
                argv_of(hook), input=stdin_for(event), stdout=stdout, stderr=stderr, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            return TIMED_OUT
        except (OSError, ValueError) as error:
            return Result(CANNOT_START, b"", f"it cannot start: {error}".encode(errors="replace"))
        stdout.seek(0)
        stderr.seek(0)
        return Result(done.returncode, stdout.read(), stderr.read())
