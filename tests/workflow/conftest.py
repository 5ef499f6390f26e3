import pytest

from tests.support import make_repository
from tests.workflow.support import started


@pytest.fixture
def project(tmp_path):
    return make_repository(tmp_path / "project", {"README.md": "A project.\n", "src/app.py": "1\n"})


@pytest.fixture
def agent(project):
    """A session that has had its first prompt."""
    return started(project)
