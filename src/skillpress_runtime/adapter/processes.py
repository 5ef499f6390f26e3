"""Running hooks side by side, each within its time limit."""

from __future__ import annotations

import gc
import os
import select
import sys
import time
from _frozen_importlib_external import SourceFileLoader

from skillpress_runtime.core import light_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from skillpress_runtime.core.light_json import Json

    Listener = Callable[[Json, "Result"], None]

VARIABLES = ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR")
CANNOT_START = 127
MAX_OUTPUT = 1 << 24
MAX_REQUEST = 1000  # Bytes of output in which a hook may ask for the background.
ASYNC_SECONDS = 15
SHORTEST_PAUSE, LONGEST_PAUSE = 0.0001, 0.02
SIGKILL, SIGPIPE = 9, 13  # Importing `signal` costs milliseconds.


class Result:
    def __init__(self, status: int, stdout: bytes | bytearray, stderr: bytes | bytearray) -> None:
        self.status = status
        self.stdout = stdout.decode(errors="replace")
        self.stderr = stderr.decode(errors="replace")


TIMED_OUT = Result(1, b"", b"it ran out of time")
SILENCE = Result(0, b"", b"")


def seconds_asked(stdout: str) -> float:
    """For how long a first line of `{"async": true}` sends its hook to the background, or 0."""
    line = stdout.partition("\n")[0]
    try:
        request = light_json.loads(line) if '"async"' in line else None
    except ValueError:
        return 0
    if not (isinstance(request, dict) and request.get("async") is True):
        return 0
    limit = request.get("asyncTimeout")
    return limit / 1000 if isinstance(limit, (int, float)) and limit > 0 else ASYNC_SECONDS


class Script(BaseException):
    """Unwinds a forked adapter to its top, where it goes on as a hook's Python script.

    That saves an interpreter's start, and the script still ends as any script does.
    """

    def run(self, original_path: list[str]) -> None:
        sys.argv = list(self.args)
        sys.path[:] = original_path
        if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
            sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
        code = SourceFileLoader("__main__", sys.argv[0]).get_code("__main__")  # Cached bytecode.
        assert code is not None
        module = sys.modules["__main__"] = type(sys)("__main__")
        module.__file__ = sys.argv[0]
        gc.freeze()  # A collection would touch, and so copy, every page of the adapter's.
        gc.enable()
        exec(code, vars(module))


def expanded(word: str, only: tuple[str, ...] | None = None) -> str:
    """`word` with the value of each `${NAME}` in it, or of `only` these."""
    text, *pieces = word.split("${")
    for piece in pieces:
        name, _, rest = piece.partition("}")
        text += os.environ.get(name, "") + rest if only is None or name in only else f"${{{piece}"
    return text


def argv_of(hook: Json) -> list[str]:
    if "python" in hook:
        return [sys.executable, *map(expanded, hook["python"])]
    if "argv" in hook:
        return [expanded(word, VARIABLES) for word in hook["argv"]]
    from skillpress_runtime.adapter.shells import shell_argv

    return shell_argv(hook["command"], hook.get("shell"))


def stdin_for(event: Json) -> bytes:
    """Byte for byte in Claude Code's style, since scripts also search it with grep."""
    return f"{light_json.dumps(event, ensure_ascii=False)}\n".encode(errors="backslashreplace")


def run_all(jobs: list[tuple[Json, Json]], deadline: float, hear_later: Listener) -> list[Result]:
    """Give each hook its event. One that leaves for the background reports to `hear_later`."""
    if not hasattr(os, "fork"):
        from skillpress_runtime.adapter.without_fork import run_in_threads

        return run_in_threads(jobs, deadline, hear_later)
    children: list[Child] = []
    for hook, event in jobs:
        children.append(Child(hook, stdin_for(event), deadline, children))
    _attend(children, lambda child: not child.has_left)
    for child in children:
        if child.has_left:
            child.finish_unattended(hear_later)
    return [child.result if child.result and not child.has_left else SILENCE for child in children]


def _attend(children: list[Child], is_awaited: Callable[[Child], bool]) -> None:
    pause = LONGEST_PAUSE
    while any(map(is_awaited, running := [child for child in children if child.result is None])):
        outputs = [pipe for child in running for pipe in child.outputs]
        inputs = [child.stdin for child in running if child.unsent]
        # A hook's end shows in no pipe if it closed them early or left them to a daemon.
        readable, writable, _ = select.select(outputs, inputs, [], pause)
        pause = SHORTEST_PAUSE if readable else min(2 * pause, LONGEST_PAUSE)
        for child in running:
            child.advance(readable, writable)


def in_background(work: Callable[[], None]) -> None:
    """Let `work` outlive the adapter. Windows cannot fork, and waits for it."""
    if not hasattr(os, "fork"):
        work()
    elif os.fork() == 0:
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)  # The host reads until its pipes close.
        work()
        os._exit(0)


class Child:
    def __init__(self, hook: Json, event: bytes, deadline: float, siblings: list[Child]) -> None:
        self.result: Result | None = None
        self.has_left = False
        """Whether it has asked to go on in the background."""
        self.unsent = memoryview(event)
        self._hook = hook
        self._deadline = min(deadline, time.monotonic() + hook["timeout"])
        (stdin, self.stdin), (from_stdout, stdout), (from_stderr, stderr) = (
            os.pipe() for _ in range(3)
        )
        self.outputs = {from_stdout: bytearray(), from_stderr: bytearray()}
        self._stdout, self._stderr = self.outputs.values()
        self._pid = os.fork()
        if self._pid == 0:
            os.setpgid(0, 0)
            for child in (*siblings, self):
                child._close_pipes()
            for number, pipe in enumerate((stdin, stdout, stderr)):
                os.dup2(pipe, number)
                os.close(pipe)
            _become(hook)
        for pipe in (stdin, stdout, stderr):
            os.close(pipe)
        os.set_blocking(self.stdin, False)

    def advance(self, readable: list[int], writable: list[int]) -> None:
        if self.stdin in writable:
            self._send()
        ready = [pipe for pipe in self.outputs if pipe in readable]
        for pipe in ready:
            self._receive(pipe)
        if not (ready and self.outputs) and (status := self._status()) is not None:
            self._drain()
            self._end(Result(status, self._stdout, self._stderr))
        if self.result is None and time.monotonic() >= self._deadline:
            self._kill()
            self._end(Result(1, self._stdout, b"") if self.has_left else TIMED_OUT)

    def finish_unattended(self, hear_later: Listener) -> None:
        def finish() -> None:
            _attend([self], lambda _: True)
            hear_later(self._hook, self.result or SILENCE)

        if self.result:
            finish()
        else:
            in_background(finish)
            self._close_pipes()

    def _status(self) -> int | None:
        try:
            ended, status = os.waitpid(self._pid, os.WNOHANG)
        except ChildProcessError:  # In the background we are no longer its parent.
            return None if self.outputs and _signal_reaches(self._pid, 0) else 0
        return os.waitstatus_to_exitcode(status) if ended else None

    def _send(self) -> None:
        try:
            self.unsent = self.unsent[os.write(self.stdin, self.unsent) :]
        except BrokenPipeError:
            self.unsent = self.unsent[:0]  # A hook need not read its input.
        if not self.unsent:
            os.close(self.stdin)

    def _receive(self, pipe: int) -> None:
        if data := os.read(pipe, 1 << 20):
            output = self.outputs[pipe]
            is_beginning = output is self._stdout and len(output) < MAX_REQUEST
            output += data[: MAX_OUTPUT - len(output)]
            if is_beginning and not (self.has_left or "async" in self._hook):
                self._heed(output[:MAX_REQUEST].decode(errors="replace"))
        else:
            os.close(pipe)
            del self.outputs[pipe]

    def _heed(self, stdout: str) -> None:
        if seconds := seconds_asked(stdout):
            self.has_left, self._deadline = True, time.monotonic() + seconds

    def _drain(self) -> None:
        """What the hook wrote just before it ended fits in the pipe, and so in one read."""
        for pipe in select.select(list(self.outputs), [], [], 0)[0]:
            self._receive(pipe)

    def _kill(self) -> None:
        if not _signal_reaches(-self._pid, SIGKILL):
            _signal_reaches(self._pid, SIGKILL)  # It has not got as far as having a group.

    def _end(self, result: Result) -> None:
        self.result = result
        self._close_pipes()

    def _close_pipes(self) -> None:
        for pipe in (*self.outputs, *([self.stdin] if self.unsent else [])):
            os.close(pipe)


def _signal_reaches(pid: int, signal: int) -> bool:
    try:
        os.kill(pid, signal)
    except OSError:
        return False
    return True


def _become(hook: Json) -> None:
    """Turn this child into the hook. It never returns."""
    if "script_at" in hook:  # The adapter was started with this script's own flags.
        raise Script(*map(expanded, hook["python"][hook["script_at"] :]))
    try:
        import _signal  # type: ignore[import-not-found]

        _signal.signal(SIGPIPE, _signal.SIG_DFL)  # Python ignores it, and so would the hook.
        argv = argv_of(hook)
        os.execvp(argv[0], argv)
    except (OSError, ValueError) as error:
        os.write(2, f"it cannot start: {error}".encode(errors="replace"))
    finally:
        os._exit(CANNOT_START)
