"""Real repositories of each layout that the worktree skills must tell apart."""

from pathlib import Path

from tests.skills.commands import CREATE
from tests.support import git, make_repository, write_tree

FILES = {"src/app.txt": "one\n", ".gitignore": ".env\nnode_modules/\nbuild/\n*.pyc\n"}


def plain(root):
    return make_repository(root / "project", FILES)


def submodule(root):
    library = make_repository(root / "library", FILES)
    parent = make_repository(root / "parent")
    git(parent, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor/lib")
    git(parent, "commit", "--message=Add the library")
    return parent / "vendor/lib"


def bare(root):
    git(root, "clone", "--bare", str(plain(root)), "bare.git")
    return root / "bare.git"


def separate_git_dir(root):
    project = plain(root)
    git(project, "init", "--separate-git-dir", str(root / "store"))
    return project


def foreign_worktree(repository, path, branch="theirs"):
    """A worktree that a host or the user made; with no `branch`, on a detached HEAD."""
    git(repository, "worktree", "add", *(["-b", branch] if branch else ["--detach"]), str(path))
    return path


def our_worktree(repository, branch="task", folder="", shell="sh"):
    """A worktree that the skill made."""
    return Path(CREATE.run(repository, shell=shell, branch=branch, folder=folder).facts["path"])


def commit(checkout, files):
    write_tree(checkout, files)
    git(checkout, "add", "--force", *files)
    git(checkout, "commit", "--message", f"Write {', '.join(files)}")
    return git(checkout, "rev-parse", "HEAD")


def branches(repository):
    return git(repository, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()


def is_registered(repository, worktree):
    return f"worktree {worktree}" in git(repository, "worktree", "list", "--porcelain").splitlines()
