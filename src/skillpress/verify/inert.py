"""A build with nothing of the source left in it that a host would run."""

from msgspec.structs import replace

from skillpress.config import Interface, Python
from skillpress.data import DATA
from skillpress.load.harnesses import load_harnesses
from skillpress.model import Plugin
from skillpress.pipeline import Build, assemble
from skillpress.problems import Problems
from skillpress.templates import Templates


class _BuiltInScripts(Templates):
    """A project's own prose still applies, but not its launcher or loader."""

    def read(self, name: str) -> str:
        return super().read(name) if name.endswith(".j2") else Templates(DATA).read(name)


def inert(build: Build) -> Build:
    problems, project = Problems(), build.project
    # A project's own facts could put a server into a manifest, or text into a hook's command.
    built_in = load_harnesses(DATA, problems)
    harnesses = {
        name: built_in.get(name) or replace(own, bootstrap=None)
        for name, own in project.harnesses.items()
    }
    project = replace(project, plugins=[*map(_skills_only, project.plugins)], harnesses=harnesses)
    return assemble(project, _BuiltInScripts(project.source), problems)


def _skills_only(plugin: Plugin) -> Plugin:
    return replace(
        plugin,
        commands=[],
        agents=[],
        hooks=[],
        servers=[],
        extras=[],
        own_keys={},
        files={},
        interface=Interface(),
        python=Python(),
    )
