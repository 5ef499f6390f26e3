"""`skillpress worktree VERB ...`"""

from skillpress_runtime.core import command_line
from skillpress_runtime.worktrees.tools import toolbox


def main(arguments: list[str]) -> int:
    return command_line.run(toolbox, arguments)
