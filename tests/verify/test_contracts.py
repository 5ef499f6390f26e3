"""What verify catches with no host at all."""

import json

import pytest

from tests.support import write_tree
from tests.verify import support
from tests.verify.support import edit_json, failures_after, teahouse

CURSOR_MANIFEST = ".cursor-plugin/plugin.json"


def remove(path):
    return lambda bundle: (bundle / path).unlink()


def overwrite(path, text):
    return lambda bundle: write_tree(bundle, {path: text})


def double_the_context_file(bundle):
    (bundle / "GEMINI.md").write_text((bundle / "GEMINI.md").read_text() * 2)


def cut_the_context_file(bundle):
    (bundle / "GEMINI.md").write_text((bundle / "GEMINI.md").read_text()[:-200])


@pytest.mark.parametrize(
    "harness",
    ["agent-plugins", "claude", "codex", "copilot", "cursor", "gemini", "kimi", "opencode"],
)
def test_a_sound_bundle_has_no_failures(harness, tmp_path):
    assert failures_after(lambda _: None, harness, tmp_path) == {}


@pytest.mark.parametrize(
    ("harness", "damage", "seen"),
    [
        ("claude", support.answer_in_the_wrong_field, "`hookSpecificOutput.context`"),
        ("copilot", support.answer_in_the_wrong_field, "only `additionalContext`; saw `context`"),
        ("codex", support.exit_with_127, "status 127"),
        ("cursor", support.exit_with_127, "status 127"),
        ("cursor", support.run_the_hook_twice, "2 copies"),
        ("gemini", double_the_context_file, "2 copies"),
        ("gemini", cut_the_context_file, "cut short"),
        ("claude", support.lengthen_the_bootstrap, "at most 10,000 UTF-16 units"),
        ("codex", support.lengthen_the_bootstrap, "at most 10,000 bytes"),
        ("claude", remove("skills/house-rules/SKILL.md"), "0 copies"),
        ("claude", overwrite("hooks/session_start.py", "print('Hello')"), "print JSON"),
    ],
)
def test_a_broken_bootstrap_is_caught(harness, damage, seen, tmp_path):
    failures = failures_after(damage, harness, tmp_path)
    assert list(failures) == ["bootstrap"]
    assert seen in failures["bootstrap"].detail


@pytest.mark.parametrize(
    ("harness", "damage", "seen"),
    [
        ("claude", remove("hooks/guard.py"), "no `hooks/guard.py`"),
        ("copilot", remove("hooks/guard.py"), "no `hooks/guard.py`"),
        ("codex", remove("kettle.py"), "no `kettle.py`"),
        ("gemini", remove("GEMINI.md"), "no `GEMINI.md`"),
        ("claude", overwrite(".mcp.json", "{"), "expected JSON"),
        ("claude", remove(".claude-plugin/plugin.json"), "a file plugin.json"),
        (
            "codex",
            edit_json("../../.agents/plugins/marketplace.json", lambda c: c["plugins"].clear()),
            "one entry for ./codex/teahouse",
        ),
        ("cursor", edit_json(CURSOR_MANIFEST, lambda m: m["author"].update(url="x")), "`url`"),
        ("cursor", edit_json(CURSOR_MANIFEST, lambda m: m.update(logo="a.png")), "no `a.png`"),
        ("cursor", edit_json("hooks/hooks.json", lambda h: h["hooks"].update(Stop=[])), "Stop"),
        ("cursor", overwrite("rules/bootstrap.mdc", "---\nalwaysApply: false\n---\n"), "always"),
        ("cursor", overwrite("skills/brewing/SKILL.md", "---\nname: brewing\n---\n"), "no desc"),
        ("cursor", overwrite("mcp.json", '{"a": "${PLUGIN_ROOT}"}'), "${PLUGIN_ROOT}"),
    ],
)
def test_a_broken_manifest_is_caught(harness, damage, seen, tmp_path):
    assert seen in failures_after(damage, harness, tmp_path)["files"].detail


def test_a_hook_is_held_to_its_own_time_limit(tmp_path):
    hang = {"command": "sleep 300 # /session_start.py", "timeout": 0.2}
    damage = edit_json("hooks/hooks.json", lambda h: h["hooks"]["sessionStart"][0].update(hang))
    assert (
        "did not finish in 0.2 s" in failures_after(damage, "cursor", tmp_path)["bootstrap"].detail
    )


@pytest.mark.parametrize("body", ["", "Be kind.", "Use at the start of every shift", "Tea. " * 99])
def test_a_tiny_or_repetitive_bootstrap_counts_as_one_copy(body, tmp_path):
    skill = f"---\nname: house-rules\ndescription: Use at the start of every shift\n---\n{body}"
    source = teahouse(tmp_path, {"skills/house-rules/SKILL.md": skill})
    assert failures_after(lambda _: None, "claude", tmp_path / "work", source) == {}


def test_a_file_that_a_hook_makes_for_itself_is_not_missed(tmp_path):
    handler = {"type": "command", "command": 'date >> "${CLAUDE_PLUGIN_ROOT}/visits.log"'}
    hooks = json.dumps({"hooks": {"Stop": [{"hooks": [handler]}]}})
    source = teahouse(tmp_path, {"hooks/hooks.json": hooks})
    assert failures_after(lambda _: None, "claude", tmp_path / "work", source) == {}
