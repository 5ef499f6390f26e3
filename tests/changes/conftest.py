import pytest

from tests.changes.support import make_project


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path.resolve() / "project")
