"""`workflow VERB ...`. The hooks start here too, and must not pay for the verbs' imports."""

from __future__ import annotations


def main(arguments: list[str]) -> int:
    if arguments == ["hook"]:
        from skillpress_runtime.workflow import hooks

        return hooks.main()
    from skillpress_runtime.core.command_line import run
    from skillpress_runtime.workflow import session, tools

    tools.caller = session.AGENT if arguments[:1] == ["serve"] else session.COMMAND_LINE
    return run(tools.toolbox, arguments)
