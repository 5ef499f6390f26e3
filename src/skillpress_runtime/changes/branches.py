"""What is committed on each local branch, read through one long-lived `git cat-file`."""

from __future__ import annotations

import os
import subprocess
from typing import IO, cast

from skillpress_runtime.changes.layout import Files, collect, folder_of, plain
from skillpress_runtime.changes.record import normal
from skillpress_runtime.core.git import clean_environment, git


class Branches:
    """The branches as they were when this was made. A `revision` is a branch or a commit id."""

    def __init__(self, folder: str) -> None:
        listing = git(folder, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads")
        rows = (row.split(" refs/heads/", 1) for row in listing.split("\n") if row)
        self.tips = {branch: commit for commit, branch in rows}
        self._trees: dict[str, dict[str, str]] = {}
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
        _, kind, content = self._fetch(self._address(revision, path))
        return plain(content.decode("utf-8", "surrogateescape")) if kind == "blob" else None

    def identity(self, revision: str, path: str) -> str:
        """The id of a file or folder; empty where there is none."""
        return self._fetch(self._address(revision, path))[0]

    def folders(self, revision: str, path: str) -> dict[str, str]:
        """The id of each folder in `path`, by name. An id serves as a revision."""
        identity, kind, content = self._fetch(self._address(revision, path))
        if kind != "tree":
            return {}
        if identity not in self._trees:
            self._trees[identity] = _subtrees(content, len(identity) // 2)
        return self._trees[identity]

    def change_files(self, branch: str, name: str) -> Files:
        tree = self.identity(branch, folder_of(name))
        return collect(lambda path: self.read(tree, path), lambda path: self.folders(tree, path))

    def _address(self, revision: str, path: str) -> str | None:
        identity = self.tips.get(revision, revision)
        is_id = len(identity) >= 40 and not identity.strip("0123456789abcdef")
        return f"{identity}:{path}" if is_id and "\n" not in path else None

    def _fetch(self, address: str | None) -> tuple[str, str, bytes]:
        """An object's id, kind and content."""
        if address is None:
            return "", "", b""
        requests, replies = cast("IO[bytes]", self._git.stdin), cast("IO[bytes]", self._git.stdout)
        requests.write(os.fsencode(address) + b"\n")
        requests.flush()
        header = replies.readline()
        if header.endswith(b" missing\n"):
            return "", "", b""
        if not header:
            raise OSError(f"git could not read {address}")
        identity, kind, size = header.decode().split()
        return identity, kind, replies.read(int(size) + 1)[:-1]


def _subtrees(tree: bytes, id_length: int) -> dict[str, str]:
    found, start = {}, 0
    while start < len(tree):
        end = tree.index(b"\0", start)
        mode, name = tree[start:end].split(b" ", 1)
        start = end + 1 + id_length
        if mode == b"40000":
            found[normal(name.decode("utf-8", "surrogateescape"))] = tree[end + 1 : start].hex()
    return found
