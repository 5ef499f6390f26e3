import pytest

from tests.adapter.callers import ADAPTED, Caller
from tests.adapter.stage import plugin_source


@pytest.fixture(params=ADAPTED)
def harness(request):
    return request.param


@pytest.fixture
def install(harness, tmp_path):
    """`install(hooks)` builds a plugin with these hooks, and gives the host's side of it."""

    def install_(files=None, **hooks):
        return Caller(harness, plugin_source(tmp_path / "source", hooks, files), tmp_path)

    return install_
