"""The session-start hook, run by each host's shell, against a bare interpreter."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import race, report

REPOSITORY = Path(__file__).parents[1]
PYTHON = os.path.realpath(sys.executable)
# By harness: its shell, its root variable, and the way to the command in its hooks file.
HOSTS = {
    "claude": ("sh", "CLAUDE_PLUGIN_ROOT", ("SessionStart", 0, "hooks", 0, "command")),
    "codex": ("bash", "PLUGIN_ROOT", ("SessionStart", 0, "hooks", 0, "command")),
    "copilot": ("bash", "PLUGIN_ROOT", ("sessionStart", 0, "bash")),
    "cursor": ("sh", "CURSOR_PLUGIN_ROOT", ("sessionStart", 0, "command")),
}


def call(command: list[str], environment: dict[str, str]) -> bytes:
    event = b'{"sessionId":"bench"}'
    return subprocess.run(command, env=environment, input=event, capture_output=True).stdout


def compare(title: str, output: Path, first_on_path: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": f"{first_on_path}:/usr/bin:/bin", "HOME": home}
        environment |= {"CLAUDE_PLUGIN_DATA": home, "PYENV_VERSION": sys.version.split()[0]}
        contenders = {
            "bare interpreter": partial(call, [PYTHON, "-I", "-S", "-c", "pass"], environment)
        }
        for harness, (shell, variable, keys) in HOSTS.items():
            bundle = output / harness / "superpowers"
            line = json.loads((bundle / "hooks/hooks.json").read_text())["hooks"]
            for key in keys:
                line = line[key]
            command = [f"/bin/{shell}", "-c", line]
            contenders[harness] = partial(call, command, environment | {variable: str(bundle)})
            assert b"using-superpowers" in contenders[harness]()
        remembered = Path(home, ".cache/skillpress/python").read_text().strip()
        assert remembered == PYTHON, f"the hooks ran {remembered}"
        report(title, race(contenders, rounds=200), baseline="bare interpreter")


def main() -> None:
    with tempfile.TemporaryDirectory() as output:
        build = [sys.executable, REPOSITORY / "build.py", "-o", output]
        subprocess.run(build, check=True, capture_output=True)
        compare("Session-start hook", Path(output), Path(PYTHON).parent)
        if pyenv := shutil.which("pyenv"):
            root = subprocess.check_output([pyenv, "root"], text=True).strip()
            compare("The same, with a pyenv shim first on PATH", Path(output), Path(root, "shims"))
