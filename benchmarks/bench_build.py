"""`skillpress build` for five hosts, against pluxx and against copying the source five times."""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import sources
from benchmarks.timing import race, report

REPOSITORY = Path(__file__).parents[1]
SKILLPRESS = str(Path(sys.executable).with_name("skillpress"))
PLUXX = str(REPOSITORY / ".peers/node_modules/.bin/pluxx")
# pluxx is at its fastest with a config that imports nothing.
PLUXX_CONFIG = {
    "name": "bench",
    "version": "1.0.0",
    "description": "A benchmark",
    "author": {"name": "bench"},
    "skills": "./skills/",
    "targets": ["claude-code", "cursor", "codex", "github-copilot", "gemini-cli"],
}
CASES = ("empty output", "nothing changed", "one file changed")


def run(command: list[str], folder: Path) -> int:
    """Run with no network and nothing inherited. Returns the peak memory in MB."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder.parent)}
    process = subprocess.Popen(
        ["unshare", "--map-root-user", "--net", *command],
        cwd=folder,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    with process.stderr:
        errors = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed:\n{errors}")
    return usage.ru_maxrss // 1000


def compare(title: str, source: Path, rounds: int, with_pluxx: bool = True) -> None:
    inputs = "skills" if with_pluxx else "plugins"
    copies = f"for host in 1 2 3 4 5; do mkdir -p dist/$host; cp -a {inputs} dist/$host; done"
    commands = {"skillpress": [SKILLPRESS, "build"], "cp -a, five times": ["sh", "-c", copies]}
    if with_pluxx:
        commands["pluxx"] = [PLUXX, "build", "--quiet"]
        (source / "pluxx.config.ts").write_text(f"export default {json.dumps(PLUXX_CONFIG)}")
    folders = {
        name: shutil.copytree(source, source.with_name(f"{source.name}-{number}"))
        for number, name in enumerate(commands)
    }
    contenders = {name: lambda name=name: run(commands[name], folders[name]) for name in commands}
    for case in CASES:

        def prepare(name: str, case: str = case) -> None:
            if case == "empty output" and (folders[name] / "dist").exists():
                # Moved, not deleted: ext4 is slow to create files just after losing many.
                (folders[name] / "dist").rename(Path(tempfile.mkdtemp(dir=source.parent), "old"))
            if case == "one file changed":
                with next(folders[name].glob(f"{inputs}/**/skill-1/SKILL.md")).open("a") as file:
                    file.write("More.\n")
            os.sync()

        report(f"{title}, {case}", race(contenders, rounds, prepare), baseline="skillpress")
    print(f"  skillpress's peak memory: {contenders['skillpress']()} MB")


def scaling(root: Path) -> None:
    """Alone and back to back: while the others take a minute, a system may drop its file cache."""
    for count in (1000, 10_000):
        source = sources.skill_set(root / str(count), count)
        build = {"skillpress": lambda source=source: run([SKILLPRESS, "build"], source)}
        report(f"{count:,} skills, nothing changed, in a row", race(build, rounds=3))


def assets(root: Path) -> None:
    """Memory must not grow with the assets: one of 500 MB, and 5,000 of 100 kB."""
    sources.skill_set(root, 14)
    folder = root / "skills/skill-1/assets"
    folder.mkdir()
    for number in range(5000):
        (folder / f"{number}.bin").write_bytes(os.urandom(100_000))
    with (folder / "large.bin").open("wb") as file:
        file.writelines(os.urandom(1_000_000) for _ in range(500))
    peaks = [run([SKILLPRESS, "build"], root) for _ in range(2)]
    print(f"\n1 GB of assets: peak memory {peaks[0]} MB, and {peaks[1]} MB with nothing changed")


def main() -> None:
    compileall.compile_dir(REPOSITORY / "src", quiet=1)  # As an installer would.
    for count, rounds in ((14, 21), (1000, 5), (10_000, 2)):
        with tempfile.TemporaryDirectory() as scratch:
            compare(f"{count:,} skills", sources.skill_set(Path(scratch, "source"), count), rounds)
    with tempfile.TemporaryDirectory() as scratch:
        # pluxx builds one plugin at a time, from a format of its own.
        plugins = sources.marketplace(Path(scratch, "source"), 100)
        compare("100 mixed plugins", plugins, rounds=7, with_pluxx=False)
    for measure in (scaling, assets):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch, "source"))
