import json
import queue
import signal
import subprocess
import threading

import pytest

from tests.loop.support import edit, skill
from tests.support import write_tree


@pytest.fixture
def watcher(source):
    command = ["skillpress", "build", source, "--watch", "--json", "--harness", "claude"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        lines = queue.Queue()
        reader = threading.Thread(target=lambda: [*map(lines.put, process.stdout)])
        reader.start()

        def until(is_awaited):
            while not is_awaited(report := json.loads(lines.get(timeout=60))):
                continue
            return report

        process.until = until
        yield process
        process.kill()
        reader.join()


def test_it_follows_saves_survives_a_broken_one_and_stops_on_ctrl_c(source, watcher):
    file, built = source / "skills/brew/SKILL.md", source / "dist/claude/acme/skills"
    assert watcher.until(lambda report: True)["ok"]

    edit(file, "Do it.", "Do it well.")
    watcher.until(lambda report: "Do it well." in (built / "brew/SKILL.md").read_text())

    # As an editor saves: a draft, renamed over the file.
    (source / "draft").write_text("---\nname: [\n---\n")
    (source / "draft").replace(file)
    problems = watcher.until(lambda report: not report["ok"])["problems"]
    (problem,) = (each for each in problems if each["severity"] == "error")
    assert (problem["code"], problem["file"]) == ("bad-yaml", "skills/brew/SKILL.md")
    assert "Do it well." in (built / "brew/SKILL.md").read_text()

    file.write_text(skill("brew", "Mended."))
    write_tree(source, {"skills/pour/SKILL.md": skill("pour")})
    watcher.until(lambda report: (built / "pour/SKILL.md").exists())
    (source / "skills/pour").rename(source.parent / "pour")
    watcher.until(lambda report: "claude/acme/skills/pour/SKILL.md" in report["surplus"])
    assert "Mended." in (built / "brew/SKILL.md").read_text()

    watcher.send_signal(signal.SIGINT)
    assert (watcher.wait(60), watcher.stderr.read()) == (0, b"")


def test_watch_and_check_exclude_each_other(skillpress, source):
    assert "not both" in skillpress("build", source, "--watch", "--check", status=2).stderr
