"""The list of files that skillpress wrote in an output folder. Only those are ever removed."""

from pathlib import Path

import msgspec
from msgspec import Struct

from skillpress.files import RECORD_FILE
from skillpress.problems import Place, refuse

FORMAT = 1
Owned = dict[str, list[str]]
"""Paths in the output, by harness."""


class _Versioned(Struct):
    format: int


class _Record(_Versioned):
    files: Owned


def read_record(output: Path) -> Owned:
    path = output / RECORD_FILE
    try:
        content = path.read_bytes()
        if msgspec.json.decode(content, type=_Versioned).format > FORMAT:
            cause = "A newer skillpress built this output."
            raise refuse("bad-record", Place(str(path)), cause, "Upgrade skillpress.")
        return msgspec.json.decode(content, type=_Record).files
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (msgspec.DecodeError, UnicodeError) as error:
        cause = f"The record of what was built here is damaged: {error}."
        raise refuse("bad-record", Place(str(path)), cause, "Delete the output folder.") from None


def encode_record(owned: Owned) -> bytes:
    files = {harness: sorted(paths) for harness, paths in sorted(owned.items())}
    return msgspec.json.format(msgspec.json.encode(_Record(FORMAT, files)), indent=1) + b"\n"
