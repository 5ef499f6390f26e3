"""The files of a source: listed with its symlinks followed, screened, and each read once."""

import os
import posixpath
from collections.abc import Callable, Collection
from pathlib import Path

from skillpress.files import RECORD_FILE, File, decode_text, folders_above, join, relative_to
from skillpress.load.ignored import ignored_by_git
from skillpress.load.secrets import has_secret_name, holds_secret
from skillpress.problems import BadInputError, Place, Problems, refuse
from skillpress_runtime.core.files import is_inside

MAX_TEXT_BYTES = 4 << 20
MAX_FILE_BYTES = 2 << 30
MAX_ENTRIES = 500_000
MAX_DEPTH = 64
# Small files stay in memory, up to a total. The rest are copied from the source when needed.
_HEAD_BYTES = 256 << 10
_MEMORY_BYTES = 64 << 20
_LITTER = frozenset({".git", "__pycache__", ".DS_Store", "Thumbs.db", ".venv"})
_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0)

Screen = Callable[[str, bool], str | None]
"""Given a path and whether it is a folder: the reason to pass it by, or None to take it.

The reason is empty for what reaches a bundle in another way.
"""


def take_all(path: str, is_folder: bool) -> None:
    return None


def read_text(root: Path, path: str) -> str:
    """A file that is parsed, not just copied."""
    real = os.path.realpath(os.path.join(root, path))
    if not is_inside(real, str(root)):
        raise _leaves_source(path)
    try:
        with open(real, "rb") as file:
            size = min(os.fstat(file.fileno()).st_size, MAX_TEXT_BYTES)
            return text_of(path, file.read(size + 1))
    except OSError as error:
        raise _unreadable(path, error) from None


def text_of(path: str, content: bytes) -> str:
    if len(content) > MAX_TEXT_BYTES:
        cause = f"This file is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB."
        raise refuse("too-large", Place(path), cause, "Move the bulk of it into other files.")
    try:
        return decode_text(content)
    except UnicodeDecodeError as error:
        place = Place(path, content.count(b"\n", 0, error.start) + 1)
        raise refuse("not-utf8", place, "This is not UTF-8 text.", "Save it as UTF-8.") from None


class Tree:
    def __init__(self, source: Path, output: Path | None, problems: Problems) -> None:
        self.root = source.resolve()
        self.problems = problems
        self.left_out: dict[str, str] = {}
        output = output and output.resolve()
        is_inside = output and output != self.root and output.is_relative_to(self.root)
        self._output = output.relative_to(self.root).as_posix() if output and is_inside else None
        self._prefix = os.path.join(self.root, "")
        was_built = self._output is not None and self.exists(f"{self._output}/{RECORD_FILE}")
        self._ignored = ignored_by_git(self.root, self._output if was_built else None)
        self._repositories = {""}
        self._files: dict[str, File | None] = {}
        self._searched: set[str] = set()
        self._link_targets: dict[str, str] = {}
        self._entries_left = MAX_ENTRIES
        self._memory_left = _MEMORY_BYTES

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self._prefix + path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self._prefix + path)

    def exists(self, path: str) -> bool:
        return os.path.lexists(self._prefix + path)

    def admits(self, path: str, screen: Screen) -> bool:
        """Whether a walk from the top would reach `path`. If not, the reason is recorded."""
        for step in [*folders_above(path), path] if path else ():
            is_folder = step != path or self.is_folder(path)
            reason = self._always_out(step.rpartition("/")[2], step) or screen(step, is_folder)
            if reason is not None:
                self.left_out.setdefault(path, reason)
                return False
            if is_folder and self.exists(f"{step}/.git"):
                self._enter_repository(step)
        return True

    def _enter_repository(self, folder: str) -> None:
        """A clone or a submodule inside the source has ignore rules of its own."""
        if folder not in self._repositories:
            self._repositories.add(folder)
            self._ignored |= {join(folder, p) for p in ignored_by_git(self.root / folder, None)}

    def locate(self, folder: str, written: str, place: Place) -> str:
        """The source path that a setting means by `written`, which starts from `folder`."""
        path = posixpath.normpath(posixpath.join(folder, written.replace("\\", "/")))
        if path.startswith(("/", "../")) or path == ".." or os.path.splitdrive(path)[0]:
            cause = f"`{written}` lies outside the source."
            raise refuse("bad-path", place, cause, "Move it into the source, and name it there.")
        if "\0" in path or not self.exists(path):
            raise refuse("missing-path", place, f"`{written}` does not exist.", "Correct the path.")
        return "" if path == "." else path

    def paths(self, start: str, screen: Screen = take_all, insist: bool = False) -> list[str]:
        """The file `start`, or the files below the folder `start`, sorted.

        With `insist`, `start` itself is taken even if git ignores it or the screen bars it.
        """
        found: list[str] = []
        if self.exists(start):
            self._searched.add(start)
            with self.problems.collecting():
                real = self._follow(start)
                self.check_outside_output(real)
                if not (insist or (self.admits(start, screen) and self._admits_target(start))):
                    return []
                if self.is_folder(real):
                    self._walk(start, real, (real,), screen, found)
                elif self.is_file(real):
                    found.append(start)
        return sorted(found)

    def never_searched(self) -> list[str]:
        """The outermost files and folders that no call of `paths` covered."""
        on_the_way = {folder for start in self._searched for folder in folders_above(start)}
        return [
            path
            for folder in on_the_way | {""}
            if self._searched.isdisjoint([folder, *folders_above(folder), ""])
            for name in os.listdir(self._prefix + folder)
            if (path := join(folder, name)) not in self._searched and path not in on_the_way
            if path not in (".git", self._output)
        ]

    def _walk(
        self, folder: str, real: str, trail: tuple[str, ...], screen: Screen, found: list[str]
    ) -> None:
        entries = self._list(folder, len(trail))
        names = [entry.name for entry in entries]
        if folder and RECORD_FILE in names:
            self.left_out[folder] = "the output of a build"
            return
        if ".git" in names:
            self._enter_repository(real)
        for entry in entries:
            path, target = join(folder, entry.name), join(real, entry.name)
            is_link = entry.is_symlink()
            is_folder = self.is_folder(path) if is_link else entry.is_dir()
            reason = self._always_out(entry.name, target) or screen(path, is_folder)
            if reason is not None:
                self.left_out.setdefault(path, reason)
            elif is_link:
                with self.problems.collecting():
                    self._walk_link(path, trail, screen, found)
            elif is_folder:
                self._walk(path, target, (*trail, target), screen, found)
            elif entry.is_file():
                found.append(path)
            else:
                self.left_out[path] = "not a regular file"

    def _walk_link(
        self, path: str, trail: tuple[str, ...], screen: Screen, found: list[str]
    ) -> None:
        target = self._follow(path, trail)
        if not self._admits_target(path):
            return
        if self.is_folder(target):
            self._walk(path, target, (*trail, target), screen, found)
        elif self.is_file(target):
            found.append(path)

    def _admits_target(self, path: str) -> bool:
        target = self._link_targets[path]
        if target == path or self.admits(target, take_all):
            return True
        self.left_out[path] = f"it links to {target}: {self.left_out[target]}"
        return False

    def _list(self, folder: str, depth: int) -> list[os.DirEntry[str]]:
        try:
            entries = list(os.scandir(self._prefix + folder))
        except OSError as error:
            raise _unreadable(folder, error) from None
        self._entries_left -= len(entries)
        if self._entries_left < 0 or depth > MAX_DEPTH:
            cause = f"The source has over {MAX_ENTRIES:,} files, or folders over {MAX_DEPTH} deep."
            place = Place(folder if depth > MAX_DEPTH else ".")
            raise refuse("too-large", place, cause, "Leave some out with `exclude:`.")
        return entries

    def _always_out(self, name: str, real: str) -> str | None:
        if name in _LITTER:
            return "left by a tool"
        if real in self._ignored:
            return "git ignores it"
        if real != self._output:
            return None
        names = os.listdir(self._prefix + real)
        if RECORD_FILE not in names and any(not name.startswith(".") for name in names):
            cause = "The output would go here, among files of the plugin."
            fix = "Choose another output with -o, or have git ignore this folder."
            self.problems.error("output-overlap", Place(real), cause, fix)
        return "the output of a build"

    def check_outside_output(self, path: str) -> None:
        if self._output is not None and relative_to(self._output, path) is not None:
            cause = "The plugin needs this, and it lies in the output folder."
            raise refuse("output-overlap", Place(path), cause, "Choose another output with -o.")

    def _follow(self, path: str, trail: Collection[str] = ()) -> str:
        """Where `path` really is. `trail` holds the real folders that led to it."""
        fix = "Point it at something in the source, or replace it with a copy."
        try:
            real = Path(os.path.realpath(self._prefix + path, strict=True))
        except OSError:
            cause = "This symlink loops, or points at nothing."
            raise refuse("bad-symlink", Place(path), cause, fix) from None
        if not real.is_relative_to(self.root) or ".git" in real.relative_to(self.root).parts:
            raise _leaves_source(path)
        if any((self.root / folder).is_relative_to(real) for folder in trail):
            cause = "This symlink loops: it points at a folder that contains it."
            raise refuse("bad-symlink", Place(path), cause, fix)
        self._link_targets[path] = "/".join(real.relative_to(self.root).parts)
        return self._link_targets[path]

    def file(self, path: str, even_if_secret: bool = False) -> File | None:
        """A file that `paths` listed; None for one that must not or cannot ship."""
        if even_if_secret or path not in self._files:
            file = None
            try:
                file, head = self._read(path)
            except OSError as error:
                self.problems.extend(_unreadable(path, error).problems)
            if file and even_if_secret:
                self.left_out.pop(path, None)
            elif file and self._withhold(path, head):
                file = None
            self._files[path] = file
        return self._files[path]

    def _read(self, path: str) -> tuple[File, bytes]:
        descriptor = os.open(self._prefix + path, _READ)
        try:
            status = os.fstat(descriptor)
            head = os.read(descriptor, min(status.st_size, _HEAD_BYTES))
        finally:
            os.close(descriptor)
        # Windows has no executable bit.
        executable = head.startswith(b"#!") if os.name == "nt" else bool(status.st_mode & 0o100)
        if len(head) == status.st_size <= self._memory_left:
            self._memory_left -= len(head)
            return File(head, len(head), executable), head
        if status.st_size > MAX_FILE_BYTES:
            cause = f"This file is larger than the limit of {MAX_FILE_BYTES >> 30} GiB."
            self.problems.error("too-large", Place(path), cause, "Leave it out with `exclude:`.")
        return File(self._prefix + path, status.st_size, executable), head

    def _withhold(self, path: str, head: bytes) -> bool:
        names = {path, self._link_targets.get(path, path)}
        if not (any(map(has_secret_name, names)) or holds_secret(path, head)):
            return False
        self.left_out[path] = "it may hold a secret"
        self.problems.warning(
            "secret-file",
            Place(path),
            "This looks like an env file, a private key or a token, so it was left out.",
            "List it under `exclude:` to silence this, or under `include:` if it is meant to ship.",
        )
        return True

    def text(self, path: str) -> str | None:
        """The text of a file that `paths` listed, unless it must not ship."""
        if (file := self.file(path)) is None:
            return None
        if isinstance(file.content, str):
            return read_text(self.root, path)
        return text_of(path, file.content)


def _leaves_source(path: str) -> BadInputError:
    fix = "Move its target into the source, or replace it with a copy."
    return refuse("bad-symlink", Place(path), "This symlink leaves the source.", fix)


def _unreadable(path: str, error: OSError) -> BadInputError:
    cause = f"This cannot be read: {error.strerror}."
    return refuse("unreadable", Place(path), cause, "Make it a file that you can read.")
