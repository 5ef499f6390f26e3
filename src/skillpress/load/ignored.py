"""What git ignores in a source. Git is asked, since only git knows all of its rules."""

from pathlib import Path

from skillpress.problems import Place, refuse
from skillpress_runtime.core.errors import Refusal


def ignored_by_git(source: Path, output: str | None) -> set[str]:
    """Paths relative to `source`. `output` is not searched: it can be large."""
    in_repository = any((folder / ".git").exists() for folder in (source, *source.parents))
    if not in_repository and not (source / ".gitignore").is_file():
        return set()
    from skillpress_runtime.core.git import run_git

    def ask(*options: str) -> list[str] | None:
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        paths = [f":(exclude,literal){output}"] if output else []
        done = run_git(source, "-c", "core.fsmonitor=", *options, *listing, "--", *paths)
        names = done.stdout.decode(errors="surrogateescape").split("\0")
        return None if done.returncode or "./" in names else names

    try:
        names = ask() if in_repository else None
        if names is None:
            # An unpacked archive, or a folder that a repository around it ignores as a whole.
            from tempfile import TemporaryDirectory

            with TemporaryDirectory() as empty:
                run_git(empty, "init", "--quiet", "--bare", "--template=")
                names = ask(f"--git-dir={empty}", "--work-tree=.")
    except Refusal as error:
        cause = "Only git can tell which files of this source are ignored and must not ship."
        raise refuse("no-git", Place("."), cause, str(error)) from None
    return {name.removesuffix("/") for name in names or () if name}
