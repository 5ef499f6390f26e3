import pytest

from tests.packager.support import CONFIG, Source, skill


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "acme").mkdir()
    return Source(tmp_path / "acme")


@pytest.fixture
def source(empty):
    return empty.write({"skillpress.yaml": CONFIG, "skills/one/SKILL.md": skill("one")})
