"""The list of files that skillpress wrote in an output folder. Only those are ever removed."""

import json
import os
from pathlib import Path

import msgspec

from skillpress.files import RECORD_FILE, Versioned
from skillpress.problems import Place, refuse
from skillpress_runtime.core.files import write_atomically

FORMAT = 1
Owned = dict[str, list[str]]
"""Paths in the output, by harness."""


class _Record(Versioned):
    files: Owned


def read_record(output: Path) -> Owned:
    path = output / RECORD_FILE
    try:
        content = json.loads(os.fsdecode(path.read_bytes()))
        if msgspec.convert(content, Versioned).format > FORMAT:
            cause = "A newer skillpress built this output."
            raise refuse("bad-record", Place(str(path)), cause, "Upgrade skillpress.")
        return msgspec.convert(content, _Record).files
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, RecursionError) as error:
        cause = f"The record of what was built here is damaged: {error}."
        raise refuse("bad-record", Place(str(path)), cause, "Delete the output folder.") from None


def update_record(output: Path, old: Owned, new: Owned) -> None:
    if not new:
        (output / RECORD_FILE).unlink(missing_ok=True)
    elif new != old:
        record = {"format": FORMAT, "files": dict(sorted(new.items()))}
        text = json.dumps(record, ensure_ascii=False, separators=(",\n", ": "))
        # As the file system spells them, names are the same bytes in any locale.
        write_atomically(output / RECORD_FILE, os.fsencode(f"{text}\n"))


def combine(one: Owned, other: Owned) -> Owned:
    both = {name: sorted({*one[name], *other[name]}) for name in one.keys() & other.keys()}
    return one | other | both
