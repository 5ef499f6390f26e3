"""Evidence: a command's exit status, bound to a hash of the work tree that it ran on.

    evidence = run_check(["pytest", "-q"], folder, without=["changes"])
    ...
    fresh = evidence.passed and evidence.tree == tree_hash(evidence.root, without=["changes"])

The hash covers the name, content and executable bit of each tracked file, and of each untracked
one that is not ignored, submodules included and other worktrees not. Staging or committing does
not change it. Nothing is written in the git dir, which a sandbox may have made read-only. A
folder outside git is hashed as if `git init` had just run in it.
"""

from __future__ import annotations

import hashlib
import os
import shlex
import stat
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from shutil import which
from typing import NamedTuple

from skillpress_runtime.core.checkout import find_checkout, locate
from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.core.git import clean_environment, git, try_git

_PLAIN, _EXECUTABLE = "100644", "100755"


class Evidence(NamedTuple):
    """What one run of a check showed.

    command: as `command_text` writes it
    status:  its exit status; 128 + N if signal N ended it
    root:    the checkout that it ran in
    tree:    the hash of that work tree when it started
    changed: files that changed while it ran, so that it vouches for neither version
    """

    command: str
    status: int
    root: str
    tree: str
    changed: list[str]

    @property
    def passed(self) -> bool:
        return self.status == 0 and not self.changed

    @property
    def verdict(self) -> str:
        """One or two sentences for the caller."""
        if self.status:
            return f"`{self.command}` failed with exit status {self.status}."
        if self.changed:
            more = f" and {len(self.changed) - 5} more" * (len(self.changed) > 5)
            return (
                f"`{self.command}` does not count, because files changed while it ran: "
                f"{', '.join(self.changed[:5])}{more}. Run it again; if it writes them on every "
                "run, add them to .gitignore."
            )
        return f"`{self.command}` passed."


def tree_hash(root: str, without: Collection[str] = ()) -> str:
    """The hash of the work tree whose top is `root`, as it is now.

    `without` are files or folders to leave out, relative to it, with forward slashes.
    """
    return _digest(_snapshot(root, without))


def command_text(command: Sequence[str]) -> str:
    """A command as one line for a shell. A single word is such a line already."""
    return command[0].strip() if len(command) == 1 else shlex.join(command)


def run_check(
    command: Sequence[str], folder: str, without: Collection[str] = (), root: str | None = None
) -> Evidence:
    """Run `command` in `folder`; a single word, such as `"make && make test"`, goes to the shell.

    All its output goes to standard error, so that standard output holds only our reply. `root`
    is the top of the work tree; by default, that of the checkout that holds `folder`.
    """
    text = command_text(command)
    if not text:
        raise Refusal("The command is empty. Put the project's test command after `--`.")
    root = root or locate(folder).root
    before = _snapshot(root, without)
    status = _run(command, folder)
    after = _snapshot(root, without)
    changed = sorted({path for path, _ in before.items() ^ after.items()})
    return Evidence(text, status, root, _digest(before), changed)


def _run(command: Sequence[str], folder: str) -> int:
    if len(command) == 1 and sys.platform != "win32":
        # Otherwise `pytest | tail` and `pytest; echo done` would pass whatever the tests did.
        shell = ["bash", "-o", "pipefail"] if which("bash") else ["sh"]
        command = [*shell, "-e", "-c", *command]
    program, *arguments = command
    if arguments and sys.platform == "win32":
        program = which(program) or program  # `npm` is npm.cmd
    try:
        status = subprocess.call(
            [program, *arguments] if arguments else program,
            shell=not arguments,
            cwd=folder,
            env=clean_environment(),
            stdout=2,
        )
    except OSError as error:
        hint = " Quote the whole command to set variables in it." * ("=" in program)
        raise Refusal(f"Cannot run `{program}`: {error.strerror}.{hint}") from None
    return status if status >= 0 else 128 - status


def _digest(snapshot: dict[str, str]) -> str:
    listing = "".join(f"{path}\0{identity}\0" for path, identity in sorted(snapshot.items()))
    return hashlib.sha256(listing.encode("utf-8", "surrogateescape")).hexdigest()


def _snapshot(root: str, without: Collection[str]) -> dict[str, str]:
    """Each file's mode and blob id. Only the files that the index cannot vouch for are read."""
    with tempfile.TemporaryDirectory() as scratch:
        # Git's file monitor and LFS's filter would both write in the git dir.
        settings = ["-c", "core.fsmonitor=false", "-c", f"lfs.storage={scratch}"]
        repository = _repository(root)
        if repository is None:
            git(scratch, "init", "--quiet", "--bare", "--template=")
            settings += [f"--git-dir={scratch}", f"--work-tree={root}"]
        known, doubtful = _list_files(root, settings, without)
        files = {}
        for path, indexed_mode in doubtful.items():
            place = os.path.join(root, path)
            try:
                mode = os.lstat(place).st_mode
            except (FileNotFoundError, NotADirectoryError):
                continue
            if stat.S_ISLNK(mode):
                known[path] = f"link {os.readlink(place)}"
            elif stat.S_ISREG(mode):
                files[path] = (_EXECUTABLE if mode & stat.S_IXUSR else _PLAIN, indexed_mode)
            elif stat.S_ISDIR(mode) and _repository(place) != repository:
                known.update(
                    (f"{path}/{name}", each) for name, each in _snapshot(place, ()).items()
                )
        return {**known, **_hash_files(root, settings, files)}


def _repository(folder: str) -> str | None:
    checkout = find_checkout(folder)
    return checkout.common_dir if checkout else None


def _list_files(
    root: str, settings: list[str], without: Collection[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Unchanged files with their identity; and all other paths, with their mode in the index."""
    listing = git(
        root,
        *settings,
        *("ls-files", "-z", "-v", "--stage", "--modified", "--others", "--exclude-standard", "--"),
        *(f":(exclude,literal){path}" for path in without),
    )
    known, doubtful = {}, {}
    for entry in listing.split("\0")[:-1]:
        if entry[0] == "?":
            doubtful[entry[2:].rstrip("/")] = _PLAIN
            continue
        facts, _, path = entry.partition("\t")
        if facts.startswith(("H 100644", "H 100755")):
            known[path] = facts[2:-2]
        else:  # modified, unmerged, assumed unchanged, a link or a submodule
            known.pop(path, None)
            doubtful[path] = facts[2:8]
    return known, doubtful


def _hash_files(
    root: str, settings: list[str], files: dict[str, tuple[str, str]]
) -> dict[str, str]:
    """The identity that each file, given with its modes on disk and in the index, gets if added."""
    if not files:
        return {}
    trust_disk = all(on_disk == indexed for on_disk, indexed in files.values()) or (
        try_git(root, "config", "--bool", "core.fileMode") != "false"
    )
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
    names = "".join(f'"{path.translate(escapes)}"\n' for path in files)
    blobs = git(
        root,
        *settings,
        *("hash-object", "--stdin-paths"),
        stdin=names.encode("utf-8", "surrogateescape"),
    )
    return {
        path: f"{on_disk if trust_disk else indexed} {blob}"
        for (path, (on_disk, indexed)), blob in zip(files.items(), blobs.split())
    }
