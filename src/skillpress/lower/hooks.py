"""A plugin's own hooks."""

from skillpress.bundle import Bundle
from skillpress.lower.hook_files import register_handler
from skillpress.lower.launcher import python_arguments, python_line
from skillpress.model import Hook


def lower_hook(bundle: Bundle, hook: Hook) -> None:
    facts = bundle.harness.hooks
    if facts is None:
        bundle.drop("hook", hook.event, hook.place, "plugins have no hooks here")
    elif facts.dialect != hook.dialect:
        bundle.drop("hook", hook.event, hook.place, "it is written for another host")
    else:
        handler = hook.handler
        if arguments := python_arguments(bundle, handler):
            handler = {key: value for key, value in handler.items() if key not in ("args", "shell")}
            handler["command"] = python_line(bundle, arguments).portable
        register_handler(bundle, hook.event, handler, hook.matcher)
        bundle.keep("hook", hook.event, hook.place)
