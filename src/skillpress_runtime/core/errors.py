"""The one exception that reaches users."""


class Refusal(Exception):  # noqa: N818 - an answer to the caller, not a fault of ours
    """Something was not done. The message says why, and what to do next.

    It becomes an MCP tool error, or exit status 1. `details` are JSON values that a program
    can act on; they stand beside `error` in the structured reply.
    """

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = details

    def reply(self) -> "dict[str, object]":
        return {"error": str(self), **self.details}
