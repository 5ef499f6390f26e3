"""The least MCP client that will do, so that the time measured is the server's."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Session:
    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process

    def send(self, **message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method: str, **params: object) -> dict:
        self.send(id=1, method=method, params=params)
        result = json.loads(self.process.stdout.readline())["result"]
        assert not result.get("isError"), result
        return result

    def call(self, tool: str, **arguments: object) -> dict:
        return self.ask("tools/call", name=tool, arguments=arguments)["structuredContent"]


@contextmanager
def connected(command: list[str], folder: Path) -> Iterator[Session]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, stdin=pipe, stdout=pipe, text=True, process_group=0
    ) as process:
        session, client = Session(process), {"name": "benchmark", "version": "1"}
        session.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        session.send(method="notifications/initialized")
        yield session
