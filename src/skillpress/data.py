"""Where the built-in harnesses and templates are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; in a checkout they stay at the top, to be edited.
DATA = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parents[1]
RUNTIME = _PACKAGE.parent / "skillpress_runtime"
