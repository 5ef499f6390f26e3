"""Running git, and the changes to a repository that several plugins make."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from skillpress_runtime.core.checkout import Checkout, list_checkouts, locate
from skillpress_runtime.core.errors import Refusal
from skillpress_runtime.core.files import FileLock, read_text, write_atomically

# A git hook that starts us leaves these set, and they would override the folder that we name.
_REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "COMMON_DIR", "INDEX_FILE", "PREFIX"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "NAMESPACE"),
        *("GRAFT_FILE", "SHALLOW_FILE", "CONFIG"),
        *("LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS"),
    )
)
# Names that are surely valid, so that git need not be asked.
_PLAIN_BRANCH = r"\w[\w-]*(/[\w-]+)*"


def clean_environment() -> dict[str, str]:
    """Our environment, less whatever would point git at another repository."""
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


def run_git(
    folder: str | os.PathLike[str],
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    holding: FileLock | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run git in `folder`, whatever its exit status. It never prompts.

    `env` adds variables. `holding` is the lock under which git changes something: if we are
    killed, git still finishes, and keeps the lock until then.
    """
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": "true"}
    try:
        return subprocess.run(
            ["git", "-C", os.fspath(folder), *arguments],
            input=stdin,
            capture_output=True,
            env={**clean_environment(), **quiet, **(env or {})},
            start_new_session=holding is not None,
            pass_fds=[holding.descriptor] if holding and os.name == "posix" else [],
        )
    except FileNotFoundError:
        raise Refusal("git is not on PATH. Install it, then try again.") from None


def git(
    folder: str | os.PathLike[str],
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    holding: FileLock | None = None,
) -> str:
    """Git's output without the last newline. A failure is a `Refusal` in git's own words."""
    done = run_git(folder, *arguments, stdin=stdin, env=env, holding=holding)
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise Refusal(f"`git {' '.join(arguments)}` failed in {folder}:\n{said}")
    return _text(done.stdout)


def try_git(folder: str | os.PathLike[str], *arguments: str) -> str | None:
    """Git's output, or None where it exits with a failure: for questions."""
    done = run_git(folder, *arguments)
    return None if done.returncode else _text(done.stdout)


def _text(output: bytes) -> str:
    return output.decode("utf-8", "surrogateescape").removesuffix("\n")


def commit_of(folder: str | os.PathLike[str], revision: str) -> str | None:
    """The commit that `revision` names, or None. A leading dash stays text."""
    return try_git(
        folder, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}"
    )


def check_branch_name(folder: str | os.PathLike[str], branch: str) -> None:
    """Refuse a name that git would reject, or read as an option or as shorthand."""
    if re.fullmatch(_PLAIN_BRANCH, branch) and branch != "HEAD":
        return
    if branch == "@" or try_git(folder, "check-ref-format", "--branch", branch) != branch:
        raise Refusal(
            f"{branch!r} is not a valid branch name. Use one such as `fix/login`: no spaces, "
            "no leading dash, and none of ~ ^ : ? * [ \\ or two dots in a row."
        )


def repository_lock(checkout: Checkout) -> FileLock:
    """Held while worktrees are added or removed: git fails when two of those overlap."""
    return FileLock(os.path.join(checkout.common_dir, "skillpress-worktrees.lock"))


def ensure_ignored(checkout: Checkout, paths: Sequence[str]) -> None:
    """Have every worktree ignore `paths`, through `info/exclude`, so that no tracked file changes.

    Each is relative to a checkout's root, with forward slashes; a folder ends in one.
    """
    exclude = os.path.realpath(os.path.join(checkout.common_dir, "info", "exclude"))
    patterns = [
        "/" + "".join(f"\\{letter}" if letter in "\\*?[ " else letter for letter in path)
        for path in paths
    ]
    if set(patterns) <= set(read_text(exclude).split("\n")):
        return
    with repository_lock(checkout):
        lines = read_text(exclude).splitlines()
        lines += [pattern for pattern in patterns if pattern not in lines]
        write_atomically(exclude, "\n".join(lines) + "\n")


def add_worktree(
    checkout: Checkout, path: str, branch: str, start: str | None = None, lock: str | None = None
) -> Checkout:
    """Check `branch` out at `path`, one caller at a time. A failure leaves nothing behind.

    With `start` (a commit), the branch is new and begins there; without, it exists already.
    With `lock`, the worktree is under `git worktree lock` for that reason from its first moment.
    The caller has checked the name with `check_branch_name`.
    """
    path = os.path.realpath(path)
    locking = ["--lock", "--reason", lock] if lock else []
    with repository_lock(checkout) as held:
        if os.path.lexists(path) and (not os.path.isdir(path) or os.listdir(path)):
            raise Refusal(f"{path} already exists. Move it away, or choose another name.")
        if any(other.root == path for other in list_checkouts(checkout)):
            raise Refusal(
                f"git still lists a worktree at {path}. If you moved it, run `git worktree "
                "repair` in its new place; if it is gone, `git worktree remove` that path."
            )
        if start:
            git(checkout.root, "branch", "--no-track", "--", branch, start, holding=held)
        try:
            git(
                checkout.root,
                "worktree",
                "add",
                "--quiet",
                *locking,
                "--",
                path,
                branch,
                holding=held,
            )
        except Refusal:
            # A failing post-checkout hook leaves the whole worktree in place.
            run_git(checkout.root, "worktree", "remove", "-ff", "--", path, holding=held)
            remove_empty_parents(path, branch.count("/"))
            if start:
                run_git(checkout.root, "branch", "--delete", "--force", "--", branch, holding=held)
            raise
        return locate(path)


def remove_empty_parents(path: str, levels: int) -> None:
    """Remove up to `levels` folders above `path`, such as `fix` of `fix/login`, while empty."""
    for _ in range(levels):
        path = os.path.dirname(path)
        with suppress(OSError):
            os.rmdir(path)
