"""`skillpress change VERB ...`"""

from __future__ import annotations

from skillpress_runtime.changes.tools import toolbox
from skillpress_runtime.core import command_line


def main(arguments: list[str]) -> int:
    return command_line.run(toolbox, arguments)
