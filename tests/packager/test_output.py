"""What a build does to its output folder."""

import json
import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from skillpress.files import RECORD_FILE
from tests.packager.support import skill
from tests.support import read_tree

BUILD = [sys.executable, "-m", "skillpress", "build"]


def stamps(folder):
    return {p: (p.stat().st_ino, p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()}


def many_files(version):
    """Enough for the work to be shared between processes."""
    return {f"skills/one/v{version}/{n % 7}/{n}.txt": f"{version} {n}" for n in range(450)}


def test_the_same_source_gives_the_same_bytes(source, tmp_path):
    source.write({"skills/using-superpowers/SKILL.md": skill("using-superpowers", "İı 技\n")})
    source.write({"skills/技能/SKILL.md": skill("cjk"), "skills/one/说明.md": ""})
    other = shutil.copytree(source.root, tmp_path / "else where (2)")
    source.build()
    strange = os.environ | {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "TZ": "Asia/Tokyo",
        "PYTHONHASHSEED": "7",
    }
    strange["PYTHONCOERCECLOCALE"] = "0"
    subprocess.run(BUILD, cwd=other, env=strange, umask=0o077, check=True, capture_output=True)
    assert read_tree(other / "dist") == read_tree(source.dist)


def test_a_rebuild_writes_only_what_changed(source):
    source.write({"skills/two/SKILL.md": skill("two")}).build()
    before = stamps(source.dist)
    source.write({"skills/two/SKILL.md": skill("two", "Do the other.\n")}).build()
    touched = [path for path, stamp in stamps(source.dist).items() if before[path] != stamp]
    assert {path.parent.name for path in touched} == {"two"}


def test_a_rebuild_mends_edits_and_modes_and_removes_only_its_own(source):
    source.write({"skills/one/old/a.md": "Old.", "skills/one/b.md": "Kept."}).build()
    source.write({"dist/claude/acme/mine.txt": "Mine.", "dist/codex/acme/skills/one/b.md": "Edit."})
    (source.dist / "cursor/acme/skills/one/b.md").chmod(0o755)
    shutil.rmtree(source.root / "skills/one/old")
    source.build()
    assert not list(source.dist.rglob("old"))
    assert source.text("claude", "mine.txt") == "Mine."
    for harness in ("codex", "cursor"):
        assert read_tree(source.dist / harness)["acme/skills/one/b.md"] == (b"Kept.", False)


def test_a_file_can_become_a_folder_and_back(source):
    source.write({"skills/one/x": "File."}).build()
    (source.root / "skills/one/x").unlink()
    source.write({"skills/one/x/y/z": "Inside."}).build()
    assert source.text("claude", "skills/one/x/y/z") == "Inside."
    shutil.rmtree(source.root / "skills/one/x")
    source.write({"skills/one/x": "File."}).build()
    assert source.text("claude", "skills/one/x") == "File."


def test_building_one_harness_leaves_the_others(source):
    source.build()
    before = read_tree(source.dist)
    source.build("--harness", "codex")
    assert read_tree(source.dist) == before
    source.write({"skillpress.yaml": "name: acme\nharnesses: [gemini]\n"}).build()
    assert {path.name for path in source.dist.iterdir()} == {"gemini", RECORD_FILE}


def test_check_names_stale_files_and_writes_nothing(source):
    assert source.run("--check").exit_code == 1
    assert not source.dist.exists()
    source.write({"skills/one/old.md": ""}).build()
    assert source.run("--check").exit_code == 0
    before = stamps(source.dist)
    (source.root / "skills/one/old.md").rename(source.root / "skills/one/new.md")
    done = source.write({"skills/one/SKILL.md": skill("one", "New.")}).run("--check")
    assert done.exit_code == 1
    for kind, name in {"missing": "new.md", "changed": "SKILL.md", "surplus": "old.md"}.items():
        assert f"{kind}: {source.dist}/claude/acme/skills/one/{name}" in done.stdout
    assert stamps(source.dist) == before


@pytest.mark.parametrize("output", [".", "..", "skills", "skills/one/out", "link"])
def test_an_output_that_would_overwrite_the_source_is_refused(source, output):
    (source.root / "link").symlink_to("skills")
    before = read_tree(source.root.parent)
    assert [code for code, *_ in source.errors("-o", str(source.root / output))] == [
        "output-overlap"
    ]
    assert read_tree(source.root.parent) == before


def test_a_plugin_that_keeps_its_own_code_in_dist_is_not_built_over(source, tmp_path):
    server = {"s": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/dist/index.js"]}}
    source.write({".mcp.json": json.dumps(server), "dist/index.js": ""})
    assert source.errors() == [
        ("output-overlap", "dist", 1),
        ("output-overlap", "dist/index.js", 1),
    ]
    source.build("-o", str(tmp_path / "out"))
    assert (tmp_path / "out/claude/acme/dist/index.js").exists()


def test_a_file_of_someone_else_is_never_overwritten(source):
    source.write({"dist/.claude-plugin/marketplace.json": "Mine."})
    assert [code for code, *_ in source.errors()] == ["foreign-file"]
    assert read_tree(source.dist) == {".claude-plugin/marketplace.json": (b"Mine.", False)}


def test_nothing_is_written_or_removed_through_a_symlink_or_a_forged_record(source, tmp_path):
    source.write({"skills/one/a.md": "A"}).build()
    record = json.loads((source.dist / RECORD_FILE).read_text())
    record["files"]["claude"].append("../skillpress.yaml")
    source.write({f"dist/{RECORD_FILE}": json.dumps(record)}).build()
    assert (source.root / "skillpress.yaml").exists()
    (source.dist / "codex").rename(tmp_path / "moved")
    (source.dist / "codex").symlink_to(tmp_path / "moved")
    (source.root / "skills/one/a.md").unlink()
    assert [code for code, *_ in source.errors()] == ["foreign-file"]
    assert (tmp_path / "moved/acme/skills/one/a.md").exists()


def test_a_record_from_a_newer_release_is_refused(source):
    source.write({f"dist/{RECORD_FILE}": '{"format": 2}'})
    assert [code for code, *_ in source.errors()] == ["bad-record"]


def test_a_build_that_fails_while_writing_leaves_the_output_as_it_was(source):
    source.write(many_files(1)).build()
    before = read_tree(source.dist)
    shutil.rmtree(source.root / "skills/one/v1")
    source.write(
        {**many_files(2), "skills/one/SKILL.md": skill("one", "New."), "skills/one/z": "z" * 10**6}
    )
    small_disk = ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh", *BUILD]
    done = subprocess.run(small_disk, cwd=source.root, capture_output=True, text=True)
    assert (done.returncode, "error[unwritable]" in done.stderr) == (1, True)
    assert read_tree(source.dist) == before


def test_after_a_killed_build_the_next_is_right(source, tmp_path):
    dice = random.Random(1)
    for version in range(4):
        shutil.rmtree(source.root / f"skills/one/v{version - 1}", ignore_errors=True)
        source.write(many_files(version))
        with subprocess.Popen(
            BUILD, cwd=source.root, stdout=subprocess.DEVNULL, start_new_session=True
        ) as build:
            while (
                build.poll() is None
                and not (source.dist / f"claude/acme/skills/one/v{version}").exists()
            ):
                time.sleep(0.001)
            time.sleep(dice.random() / 200)
            if build.poll() is None:
                os.killpg(build.pid, 9)
    source.build()
    source.build("-o", str(tmp_path / "clean"))
    assert read_tree(source.dist) == read_tree(tmp_path / "clean")


def test_builds_at_the_same_time_take_turns(source):
    source.write(many_files(1))
    builds = [subprocess.Popen(BUILD, cwd=source.root, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [build.wait() for build in builds] == [0, 0, 0]
    assert source.run("--check").exit_code == 0
