import pytest
from click.testing import CliRunner

from skillpress.cli import cli
from tests.loop.support import SOURCE
from tests.support import write_tree
from tests.verify.support import path_without_hosts


@pytest.fixture(scope="session")
def hostless_path(tmp_path_factory):
    return path_without_hosts(tmp_path_factory.mktemp("bin"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, hostless_path):
    """An empty home folder, on a machine without hosts."""
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", hostless_path)
    for name in ("CODEX_HOME", "GEMINI_CLI_HOME", "SOURCE_DATE_EPOCH"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The current folder."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def source(tmp_path):
    root = write_tree(tmp_path / "source", SOURCE)
    (root / "skills/brew/run.sh").chmod(0o755)
    return root


@pytest.fixture
def skillpress():
    def run(*arguments, status=0):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
