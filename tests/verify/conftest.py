import pytest

from tests.verify.support import path_without_hosts


@pytest.fixture(scope="session")
def hostless_path(tmp_path_factory):
    return path_without_hosts(tmp_path_factory.mktemp("bin"))


@pytest.fixture(autouse=True)
def no_hosts(hostless_path, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("PATH", hostless_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("tmp")))
