"""`__main__.py GROUP VERB ...`. A script gets no bytecode cache, so this one only dispatches."""

import sys

# Each module has `main(arguments) -> int`. A bundle carries only the group that it uses.
GROUPS = {
    "worktree": "skillpress_runtime.worktrees.cli",
    "workflow": "skillpress_runtime.workflow.cli",
    "change": "skillpress_runtime.changes.cli",
}


def main(argv: "list[str]") -> int:
    if not argv or argv[0] not in GROUPS:
        print(f"usage: skillpress {{{','.join(GROUPS)}}} VERB ...", file=sys.stderr)
        return 2
    module = GROUPS[argv[0]]
    try:
        status: int = __import__(module, fromlist=["main"]).main(argv[1:])
    except ModuleNotFoundError as error:
        if error.name != module.rpartition(".")[0]:
            raise
        print(f"This plugin has no `{argv[0]}` commands.", file=sys.stderr)
        return 2
    return status


if __name__ == "__main__":
    import gc
    import os

    gc.set_threshold(50_000)  # imports make many objects and no garbage
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    status = main(sys.argv[1:])
    gc.freeze()  # spares the exit some milliseconds of collecting
    sys.exit(status)
