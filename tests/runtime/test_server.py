import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

SERVE = [str(Path(__file__).with_name("sample_toolbox.py")), "serve"]


@pytest.fixture(params=["auto", "legacy"])
def converse(request, tmp_path):
    """Runs `talk(client)` with the official client, in each era of the protocol."""

    async def session(talk):
        server = StdioServerParameters(command=sys.executable, args=SERVE, cwd=tmp_path)
        async with Client(server, mode=request.param) as client:
            expected = "2026-07-28" if request.param == "auto" else "2025-11-25"
            assert client.protocol_version == expected
            with anyio.fail_after(60):
                await talk(client)

    return lambda talk: anyio.run(session, talk)


def exchange(*lines, options=()):
    text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
    done = subprocess.run(
        [sys.executable, *SERVE, *options], input=text.encode(), capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def request(method, identifier=1, **params):
    return {"jsonrpc": "2.0", "id": identifier, "method": method, "params": params}


def test_tools_and_prompts_are_derived_from_the_functions(converse, tmp_path):
    async def talk(client):
        assert client.instructions == "Use these to test."
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["echo_back", "misbehave", "wait_for"]
        echo, misbehave = tools["echo_back"], tools["misbehave"].annotations
        assert echo.description == "Return the arguments.\n\nAll of them."
        assert echo.input_schema["required"] == ["word"]
        assert echo.input_schema["properties"]["tone"]["enum"] == ["soft", "loud"]
        assert (echo.annotations.read_only_hint, echo.annotations.destructive_hint) == (True, False)
        assert (misbehave.destructive_hint, misbehave.open_world_hint) == (True, True)

        result = await client.call_tool("echo_back", {"word": "词", "other": "", "times": None})
        assert [result.structured_content[name] for name in ("other", "times")] == [None, 1]
        assert result.structured_content == json.loads(result.content[0].text)
        assert result.structured_content["workspace"] == str(tmp_path)

        assert [each.name for each in (await client.list_prompts()).prompts] == ["greeting"]
        prompt = await client.get_prompt("greeting", {"name": "you"})
        assert prompt.messages[0].content.text == f"Hello you in {tmp_path.name}"

    converse(talk)


def test_failures_are_tool_errors_that_say_what_to_do(converse):
    cases = [
        ("echo_back", {}, "`word` is required. Any word"),
        ("echo_back", {"word": 1}, "must be of type string"),
        ("echo_back", {"word": "a", "times": True}, "must be of type integer"),
        ("echo_back", {"word": "a", "dry_run": "false"}, "must be of type boolean"),
        ("echo_back", {"word": "a", "tags": [1]}, "array of strings"),
        ("echo_back", {"word": "a", "tone": "shrill"}, "one of soft, loud"),
        ("echo_back", {"word": "a\0"}, "NUL"),
        ("echo_back", {"word": "a", "wrod": "b"}, "no argument `wrod`. Use: word"),
        ("echo_back", {"word": "a", "workspace": "nowhere"}, "is not a folder"),
        ("wait_for", {"pipe": "nowhere"}, "No such file"),
        ("misbehave", {"how": "refuse"}, "No. Try tomorrow."),
        ("misbehave", {"how": "crash"}, "This is a bug"),
    ]

    async def talk(client):
        for name, arguments, complaint in cases:
            result = await client.call_tool(name, arguments)
            assert result.is_error
            assert complaint in result.content[0].text

    converse(talk)


def test_it_answers_while_a_slow_tool_runs(converse, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    async def talk(client):
        async with anyio.create_task_group() as calls:
            calls.start_soon(client.call_tool, "wait_for", {"pipe": str(pipe)})
            with await anyio.to_thread.run_sync(open, pipe, "w"):  # opens once the tool is running
                assert not (await client.call_tool("echo_back", {"word": "a"})).is_error

    converse(talk)


def test_a_tool_cannot_disturb_the_protocols_streams():
    litter = request("tools/call", name="misbehave", arguments={"how": "litter"})
    assert sorted(each["id"] for each in exchange(litter, request("ping", 2))) == [1, 2]


def test_bad_messages_get_errors_and_the_server_goes_on():
    future = {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    responses = exchange(
        "{broken",
        "[" * 100_000,
        "[]",
        "",
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        request("resources/list"),
        {**request("tools/list"), "params": [1]},
        request("server/discover", _meta=future),
        request("tools/call", name="run"),
    )
    codes = [each["error"]["code"] for each in responses]
    assert codes == [-32700, -32700, -32600, -32601, -32602, -32022, -32602]
    assert "2026-07-28" in responses[5]["error"]["data"]["supported"]


@pytest.mark.parametrize("asked, agreed", [("2025-06-18", "2025-06-18"), ("1999", "2025-11-25")])
def test_initialize_agrees_on_a_version(asked, agreed):
    (response,) = exchange(request("initialize", protocolVersion=asked))
    assert response["result"]["protocolVersion"] == agreed


def test_a_cancelled_call_finishes_but_gets_no_answer(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    messages = [
        request("tools/call", name="wait_for", arguments={"pipe": str(pipe)}),
        {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}},
        request("ping", 2),
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *SERVE], **pipes) as server:
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == 2
        pipe.write_text("go on")
        assert server.communicate()[0] == ""


def test_the_workspace_comes_from_the_call_then_from_codex_then_from_the_option(tmp_path):
    for name in ("given", "from codex", "option"):
        (tmp_path / name).mkdir()
    codex = {"codex/sandbox-state": {"sandboxCwd": (tmp_path / "from codex").as_uri()}}
    given = {"word": "a", "workspace": str(tmp_path / "given")}
    responses = exchange(
        request("tools/call", 1, name="echo_back", arguments=given, _meta=codex),
        request("tools/call", 2, name="echo_back", arguments={"word": "a"}, _meta=codex),
        request("tools/call", 3, name="echo_back", arguments={"word": "a"}),
        options=["--workspace", str(tmp_path / "option")],
    )
    found = {
        each["id"]: Path(each["result"]["structuredContent"]["workspace"]).name
        for each in responses
    }
    assert found == {1: "given", 2: "from codex", 3: "option"}
