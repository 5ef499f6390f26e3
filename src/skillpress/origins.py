"""Which files of a source reach a bundle, and which do not."""

import os
from collections.abc import Iterator

from skillpress.document import Document
from skillpress.files import File, join
from skillpress.model import Plugin, Project


def documents_of(plugin: Plugin) -> list[Document]:
    prompts = plugin.commands + plugin.agents
    return [skill.document for skill in plugin.skills] + [prompt.document for prompt in prompts]


def copied_files(plugin: Plugin) -> Iterator[tuple[str, File]]:
    """The files that ship as they are, each with its path in the source."""
    for path, origin in plugin.origins.items():
        yield origin, plugin.files[path]
    for skill in plugin.skills:
        for path, file in skill.files.items():
            yield join(skill.origin, path.split("/", 2)[2]), file


def left_out(project: Project) -> dict[str, str]:
    """The outermost paths of which no plugin takes anything, each with the reason.

    The loader records what it passes by. This adds what it had no cause to look at.
    """
    taken: set[str] = set()
    for plugin in project.plugins:
        taken.update(origin for origin, _ in copied_files(plugin))
        taken.update(document.file for document in documents_of(plugin))
        taken.update(hook.place.file for hook in plugin.hooks)
        taken.update(server.place.file for server in plugin.servers)
    folders = {""}
    for path in (*taken, *project.left_out):
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    unseen = {
        join(folder, name): "no plugin takes it"
        for folder in folders
        for name in os.listdir(os.path.join(project.source, folder))
    }
    reasons = unseen | project.left_out
    return {path: reasons[path] for path in sorted(reasons.keys() - taken - folders)}
