"""What is committed on each local branch, read through one long-lived `git cat-file`."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple, cast

from skillpress_runtime.changes.layout import Files, collect, folder_of, plain
from skillpress_runtime.changes.record import normal
from skillpress_runtime.core.git import clean_environment, git

_AT_A_TIME = 32
_ID = re.compile("[0-9a-f]{40,64}")
_NO_OBJECT = "0" * 40


class _Object(NamedTuple):
    identity: str
    kind: str
    content: bytes


class Branches:
    """The branches as they were when this was made. A `revision` is a branch or a commit id."""

    def __init__(self, folder: str) -> None:
        listing = git(folder, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads")
        rows = (row.split(" refs/heads/", 1) for row in listing.split("\n") if row)
        self.tips = {branch: commit for commit, branch in rows}
        self._git = subprocess.Popen(
            ["git", "-C", folder, "cat-file", "--batch"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=clean_environment(),
        )

    def close(self) -> None:
        self._git.communicate()

    def __contains__(self, branch: object) -> bool:
        return branch in self.tips

    def read(self, revision: str, path: str) -> str | None:
        """A file's text, or None."""
        return self.read_each([revision], path)[0]

    def read_each(self, revisions: Sequence[str], path: str) -> list[str | None]:
        return [
            plain(found.content.decode("utf-8", "surrogateescape"))
            if found.kind == "blob"
            else None
            for found in self._fetch(revisions, path)
        ]

    def identity(self, revision: str, path: str) -> str:
        """The id of a file or folder; empty where there is none."""
        return next(self._fetch([revision], path)).identity

    def folders(self, revision: str, path: str) -> dict[str, str]:
        """The id of each folder in `path`, by name. An id serves as a revision."""
        return self.folders_of_all([revision], path)

    def folders_of_all(self, revisions: Sequence[str], path: str) -> dict[str, str]:
        # Old branches repeat much the same entries, so each is taken apart only once.
        entries: set[bytes] = set()
        for tree in {found for found in self._fetch(revisions, path) if found.kind == "tree"}:
            entries.update(
                re.findall(rb"(?s)[^\0]+\0.{%d}" % (len(tree.identity) // 2), tree.content)
            )
        parts = (entry[6:].split(b"\0", 1) for entry in sorted(entries) if entry[:6] == b"40000 ")
        return {normal(name.decode("utf-8", "surrogateescape")): id_.hex() for name, id_ in parts}

    def change_files(self, branch: str, name: str) -> Files:
        return self.files_in(self.identity(branch, folder_of(name)))

    def files_in(self, tree: str) -> Files:
        """A Change's files, from the id of its folder."""
        return collect(lambda path: self.read(tree, path), lambda path: self.folders(tree, path))

    def _fetch(self, revisions: Sequence[str], path: str) -> Iterator[_Object]:
        """Asks a few at a time: one by one is slow, and all at once would fill both pipes."""
        requests = cast("IO[bytes]", self._git.stdin)
        for start in range(0, len(revisions), _AT_A_TIME):
            commits = [self._id(each) for each in revisions[start : start + _AT_A_TIME]]
            requests.write(b"".join(os.fsencode(f"{each}:{path}\n") for each in commits))
            requests.flush()
            yield from [self._receive() for _ in commits]

    def _id(self, revision: str) -> str:
        return self.tips.get(revision) or (revision if _ID.fullmatch(revision) else _NO_OBJECT)

    def _receive(self) -> _Object:
        replies = cast("IO[bytes]", self._git.stdout)
        header = replies.readline()
        if header.endswith(b" missing\n"):
            return _Object("", "", b"")
        if not header:
            raise OSError("`git cat-file` cannot read this repository")
        identity, kind, size = header.decode().split()
        return _Object(identity, kind, replies.read(int(size) + 1)[:-1])
