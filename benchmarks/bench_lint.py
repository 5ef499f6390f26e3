"""`skillpress lint` and `inspect`, against a build that finds its output up to date."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import sources
from benchmarks.timing import race, report

SKILLPRESS = str(Path(sys.executable).with_name("skillpress"))
COMMANDS = ("build", "lint", "inspect", "inspect --json")


def run(command: str, source: Path) -> None:
    subprocess.run([SKILLPRESS, *command.split()], cwd=source, capture_output=True, check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        cases = {
            "14 skills": sources.skill_set(Path(folder, "small"), 14),
            "1,000 skills": sources.skill_set(Path(folder, "large"), 1000),
            "90 plugins": sources.marketplace(Path(folder, "marketplace"), 90),
        }
        for title, source in cases.items():
            contenders = {command: partial(run, command, source) for command in COMMANDS}
            report(title, race(contenders, rounds=5), baseline="build")
