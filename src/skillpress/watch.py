"""Wait for changes to a source."""

import os
from collections.abc import Iterator
from pathlib import Path

from watchfiles import Change, watch

QUIET_MS = 10
"""A save can be several events. They count as one once nothing has happened for this long."""
_NEVER_BUILT_FROM = {".git", ".venv", "__pycache__"}


def changes(source: Path, output: Path) -> Iterator[None]:
    """Yields once the watcher runs, so that no save is missed, and then after each save."""
    top, built = (os.path.join(folder.resolve(), "") for folder in (source, output))

    def matters(change: Change, path: str) -> bool:
        is_output = os.path.join(path, "").startswith(built)
        return not is_output and _NEVER_BUILT_FROM.isdisjoint(path.removeprefix(top).split(os.sep))

    batches = watch(
        top,
        watch_filter=matters,
        step=QUIET_MS,
        debounce=50 * QUIET_MS,
        rust_timeout=5 * QUIET_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    for number, batch in enumerate(batches):
        if batch or not number:
            yield
