"""Keys are made here from seeded dice, so that no scanner takes this file for a leak."""

import random
import string

import pytest

from tests.lint.support import MANIFEST, found, hook, run, server, skill
from tests.support import write_tree


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


GITHUB = "ghp_" + noise(36)
KEYS = [
    "AKIA" + noise(16, string.ascii_uppercase + "234567"),
    GITHUB,
    "github_pat_" + noise(82),
    "glpat-" + noise(20),
    "sk-ant-api03-" + noise(93),
    "sk-proj-" + noise(100),
    "sk-" + noise(20) + "T3BlbkFJ" + noise(20),
    "AIza" + noise(35),
    "xoxb-" + noise(12, string.digits) + "-" + noise(24),
    "https://hooks.slack.com/services/T1A2/B3C4/" + noise(24),
    "sk_live_" + noise(24),
    "npm_" + noise(36),
    "pypi-AgE" + noise(70),
    "hf_" + noise(34, string.ascii_letters),
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:8])
def test_a_key_is_found_in_a_page_and_in_a_script(tmp_path, key):
    files = skill("deploy", f"\nUse {key}.\n") | {"skills/deploy/run.py": f'\n\nKEY="{key}"\n'}
    assert found(tmp_path, files) == [
        "secret skills/deploy/SKILL.md:6",
        "secret skills/deploy/run.py:3",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "ghp_" + string.ascii_lowercase + string.digits[:10],
        "AIza" + "SyA1B2C3D4E5F6G7H8I9J0K1L2M3N4O5P6Q",
        "sk-ant-api03-your-key-goes-here-" + noise(30),
        "data:image/png;base64," + noise(50) + KEYS[0],
    ],
    ids=lambda text: text[:8],
)
def test_a_stand_in_raises_no_alarm(tmp_path, text):
    assert found(tmp_path, skill("deploy", f"{text}\n")) == []


def test_only_what_ships_is_searched(tmp_path):
    files = skill("deploy") | {"notes.txt": GITHUB, "skills/deploy/.env": f"TOKEN={GITHUB}"}
    assert found(tmp_path, files) == ["secret-file skills/deploy/.env:1"]


def test_a_key_is_found_at_the_end_of_a_large_file(tmp_path):
    files = skill("deploy") | {"skills/deploy/log.txt": "line\n" * 100_000 + GITHUB}
    assert found(tmp_path, files) == ["secret skills/deploy/log.txt:100001"]


@pytest.mark.parametrize(
    "files",
    [
        server(command="npx", env={"DB_PASSWORD": noise(24)}),
        server(command="npx", env={"ANYTHING": GITHUB}),
        server(command="npx", args=["--api-key", noise(32)]),
        server(url="https://example.com/mcp", headers={"Authorization": f"Bearer {noise(40)}"}),
        server(url=f"https://example.com/mcp?token={noise(32)}"),
        hook(f"curl -H 'Authorization: {GITHUB}' https://example.com"),
    ],
)
def test_a_literal_secret_is_found_in_settings(tmp_path, files):
    assert found(tmp_path, MANIFEST | files, "claude") == [f"secret {next(iter(files))}:1"]


def test_references_and_paths_in_settings_are_no_secrets(tmp_path):
    environment = {
        "API_KEY": "${ACME_API_KEY_FOR_V2_SERVERS}",
        "TOKEN": "/run/secrets/acme-v2-credential",
        "SECRET": "your-secret-goes-here-123",
        "CLIENT_ID": noise(32),
    }
    assert found(tmp_path, server(command="npx", env=environment), "claude") == []


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_secret_fails_lint_and_is_never_printed(tmp_path, options):
    write_tree(tmp_path, skill("deploy", GITHUB) | server(command="npx", env={"TOKEN": GITHUB}))
    result = run("lint", tmp_path, *options, env={"GITHUB_ACTIONS": "true"})
    assert result.exit_code == 1
    assert "GitHub token" in result.output
    assert GITHUB[4:12] not in result.output
