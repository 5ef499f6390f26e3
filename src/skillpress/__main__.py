"""The `skillpress` command."""

import gc
import os
import sys

from skillpress_runtime import __main__ as runtime


def main() -> None:
    # The runtime's verbs have their own parser, and need not wait for the packager's imports.
    if sys.argv[1:2] and sys.argv[1] in runtime.GROUPS:
        sys.exit(runtime.main(sys.argv[1:]))
    # Imports and builds make many objects and few cycles; collecting at the usual rate, and
    # tearing everything down at exit, would together take a fifth of a small build.
    gc.set_threshold(500_000)
    from skillpress.cli import cli

    try:
        cli(prog_name="skillpress")
    except SystemExit as stop:
        if not isinstance(stop.code, int):
            raise
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(stop.code)


if __name__ == "__main__":
    main()
