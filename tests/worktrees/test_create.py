import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support import git, write_tree
from tests.worktrees.helpers import Repository, call, commit, leased_ports, reply_of


def sourced(worktree, name):
    script = f'. ./.env.local; printf %s "${name}"'
    return subprocess.check_output(["sh", "-c", script], cwd=worktree, encoding="utf-8")


def test_a_plain_worktree_needs_no_config_and_leaves_the_checkout_clean(repository):
    reply = repository.call("create", branch="fix/login")
    worktree = repository.root / ".worktrees/fix/login"
    assert (reply["path"], reply["ports"], reply["created"]) == (str(worktree), {}, True)
    assert git(worktree, "branch", "--show-current") == "fix/login"
    assert git(worktree, "check-ignore", ".env.local") == ".env.local"
    assert repository.git("status", "--porcelain") == ""
    assert "locked" not in repository.git("worktree", "list", "--porcelain")


def test_the_env_file_has_the_ports_and_then_env(repository, dev, base_port):
    repository.configure(
        services={"my-db": {"base_port": base_port + 50}},
        dev=dev,
        env={"URL": "pg://localhost:${MY_DB_PORT}/app_${WORKTREE_NAME}", "B": "${URL} $${KEPT}"},
    )
    reply = repository.call("create", branch="task")
    url = f"pg://localhost:{base_port + 51}/app_{reply['name']}"
    file = Path(reply["path"], ".env.local")
    assert file.read_text().splitlines()[1:] == [
        f"DEV_PORT={base_port + 1}",
        f"MY_DB_PORT={base_port + 51}",
        f"URL={url}",
        f"B='{url} ${{KEPT}}'",
    ]
    assert file.stat().st_mode & 0o077 == 0
    assert git(reply["path"], "status", "--porcelain") == ""


def test_asked_twice_it_returns_the_same_worktree_and_runs_the_hook_once(repository, dev):
    repository.configure(dev=dev, hooks={"post_create": "echo $DEV_PORT >> .env"})
    first = repository.call("create", branch="task")
    assert repository.call("create", branch="task") == {**first, "created": False}
    assert Path(first["path"], ".env").read_text() == f"{first['ports']['dev']}\n"


@pytest.mark.parametrize(
    "branch",
    ["a$(touch${IFS}owned)`id`;b", 'it\'s"so"#1&', "修复/登录", "9lives", "${DEV_PORT}", "x" * 200],
)
def test_a_branch_name_stays_text(repository, branch):
    repository.configure(
        env={"BRANCH": "${WORKTREE_BRANCH}"},
        hooks={"post_create": 'printf %s "${WORKTREE_BRANCH}" > .env'},
    )
    reply = repository.call("create", branch=branch)
    worktree = repository.root / ".worktrees" / branch
    assert sourced(worktree, "BRANCH") == (worktree / ".env").read_text() == branch
    assert re.fullmatch(r"[a-z][a-z0-9_]{0,39}", reply["name"])
    assert not list(repository.root.rglob("owned"))
    repository.call("remove", worktree=branch, mode="delete_branch")
    repository.assert_untouched()


def test_names_differ_between_similar_branches_and_between_repositories(repository, tmp_path):
    other = Repository(tmp_path / "other")
    pairs = [(repository, "f/a"), (repository, "f-a"), (repository, "F_a"), (other, "f/a")]
    assert len({each.call("create", branch=branch)["name"] for each, branch in pairs}) == 4


@pytest.mark.parametrize(
    "branch", ["", "-f", "--detach", "../up", "/abs", "a b", "HEAD", "@", "@{-1}"]
)
def test_a_bad_branch_name_is_refused(repository, branch):
    assert "not a valid branch name" in repository.refusal("create", branch=branch)
    repository.assert_untouched()


@pytest.mark.parametrize("base", ["nowhere", "--all"])
def test_a_bad_base_is_refused(repository, base):
    assert "names no commit" in repository.refusal("create", branch="task", base=base)
    repository.assert_untouched()


def test_a_branch_starts_from_base_or_from_the_callers_head_and_is_never_nested(repository):
    first = repository.create("first")
    ahead = commit(first, {"new": "1"})
    second = Path(call(first, "create", branch="second")["path"])
    assert second == repository.root / ".worktrees/second"
    assert git(second, "rev-parse", "HEAD") == ahead
    third = call(first, "create", branch="third", base="main")["path"]
    assert git(third, "rev-parse", "HEAD") == repository.git("rev-parse", "main")

    git(first, "branch", "--move", "renamed")
    assert "inside the worktree" in repository.refusal("create", branch="first/part")
    assert "is now on renamed" in repository.refusal("create", branch="first")
    assert repository.create("renamed") == first


def test_a_branch_that_is_only_on_the_remote_is_taken_up(repository, tmp_path):
    repository.git("switch", "--quiet", "--create", "shared")
    tip = commit(repository.root, {"theirs": "1"})
    repository.git("switch", "--quiet", "main")
    git(tmp_path, "clone", "--quiet", "app", "clone")
    worktree = call(tmp_path / "clone", "create", branch="shared")["path"]
    assert git(worktree, "rev-parse", "HEAD") == tip
    assert git(worktree, "rev-parse", "--abbrev-ref", "@{upstream}") == "origin/shared"


def test_a_branch_that_is_checked_out_elsewhere_is_refused(repository):
    assert f"checked out at {repository.root}" in repository.refusal("create", branch="main")


def test_a_failing_hook_leaves_no_branch_folder_or_lease(repository, dev):
    repository.configure(dev=dev, hooks={"post_create": "echo no network; touch junk; exit 7"})
    message = repository.refusal("create", branch="deep/er/task")
    assert "status 7" in message
    assert "ends:\nno network" in message
    repository.assert_untouched()


def test_a_failing_git_hook_leaves_nothing_but_keeps_a_branch_that_was_there(repository, dev):
    repository.configure(dev=dev)
    write_tree(repository.root, {".git/hooks/post-checkout": "#!/bin/sh\necho broken >&2; exit 1"})
    (repository.root / ".git/hooks/post-checkout").chmod(0o755)
    assert "broken" in repository.refusal("create", branch="new/task")
    repository.assert_untouched()
    repository.git("branch", "old")
    repository.refusal("create", branch="old")
    assert repository.branches() == ["main", "old"]


def test_a_folder_in_the_way_is_left_alone(repository):
    write_tree(repository.root, {".worktrees/task/notes": "mine"})
    assert "already exists" in repository.refusal("create", branch="task")
    assert (repository.root / ".worktrees/task/notes").read_text() == "mine"
    assert repository.branches() == ["main"]


@pytest.mark.parametrize("folder", [".", "src", ".git/hooks"])
def test_worktree_dir_cannot_hide_the_projects_files(repository, folder):
    commit(repository.root, {"src/app.py": ""})
    repository.configure(worktree_dir=folder)
    assert "folder of its own" in repository.refusal("create", branch="task")


def test_worktree_dir_may_lie_beside_the_repository_but_further_off_needs_approval(repository):
    repository.configure(trusted=False, worktree_dir="../trees")
    assert repository.create() == repository.root.parent / "trees/task"
    repository.configure(trusted=False, worktree_dir="../../far")
    assert "worktree_dir: " in repository.refusal("create", branch="other")


def test_worktreeinclude_is_copied_but_not_from_dependencies(repository):
    commit(repository.root, {".worktreeinclude": ".env\r\nprivate/\r\n!*.log\r\nnotes.txt\r\n"})
    local = [".env", "api/.env", "private/key", "notes.txt", "node_modules/x/.env", "other.txt"]
    write_tree(repository.root, dict.fromkeys(local, "local"))
    repository.create("earlier")
    reply = repository.call("create", branch="task")
    assert sorted(reply["copied"]) == [".env", "api/.env", "notes.txt", "private/key"]
    assert Path(reply["path"], "private/key").read_text() == "local"
    assert "saved" not in repository.call("remove", worktree="task")


def test_nothing_is_copied_through_a_link_in_the_branch(repository, tmp_path):
    (tmp_path / "outside").mkdir()
    repository.git("switch", "--quiet", "--create", "linked")
    (repository.root / "conf").symlink_to(tmp_path / "outside")
    commit(repository.root, {})
    repository.git("switch", "--quiet", "main")
    write_tree(repository.root, {".worktreeinclude": "conf/\n", "conf/.env": "secret"})
    repository.create("linked")
    assert not list((tmp_path / "outside").iterdir())


def test_ignored_git_hooks_run_in_the_worktree_too(repository):
    write_tree(repository.root, {"private/hooks/pre-commit": "#!/bin/sh\ntouch .env"})
    (repository.root / "private/hooks/pre-commit").chmod(0o755)
    repository.git("config", "core.hooksPath", "private/hooks")
    worktree = repository.create()
    commit(worktree, {"new": "1"})
    assert (worktree / ".env").exists()


def test_the_users_env_lines_are_kept_through_a_change_of_config(repository, dev):
    write_tree(repository.root, {".worktreeinclude": ".env.local", ".env.local": "KEY=k\r\nA=main"})
    repository.configure(dev=dev, env={"A": "ours", "B": "ours", "C": "old"})
    worktree = repository.create()
    assert [sourced(worktree, name) for name in ("KEY", "A")] == ["k", "ours"]
    file = worktree / ".env.local"
    file.write_text(file.read_text().replace("B=ours", "B=edited\n# why") + "MINE=1\n")
    repository.configure(dev=dev, env={"A": "newer", "B": "newer"})
    repository.create()
    values = [sourced(worktree, name) for name in ("KEY", "A", "B", "C", "MINE")]
    assert values == ["k", "newer", "edited", "", "1"]
    assert "# why\n" in file.read_text()


def test_the_ports_survive_a_hook_that_replaces_the_env_file(repository, dev, base_port):
    repository.configure(dev=dev, hooks={"post_create": "echo DEV_PORT=1 > .env.local"})
    assert sourced(repository.create(), "DEV_PORT") == str(base_port + 1)


def test_a_tracked_env_file_is_left_alone(repository, dev):
    commit(repository.root, {".env.local": "SHARED=1\n"})
    repository.configure(dev=dev)
    reply = repository.call("create", branch="task")
    assert "tracked" in reply["notes"][0]
    assert git(reply["path"], "status", "--porcelain") == ""


@pytest.mark.parametrize("family, host", [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")])
def test_a_port_in_use_is_passed_over(repository, dev, base_port, family, host):
    repository.configure(dev=dev)
    with socket.create_server((host, base_port + 1), family=family):
        assert repository.call("create", branch="task")["ports"] == {"dev": base_port + 2}


def test_ports_are_reused_however_a_worktree_went(repository, dev, base_port, tmp_path):
    other = Repository(tmp_path / "other")
    for each in (repository, other):
        each.configure(dev=dev)
    repository.create("by-tool")
    by_git = repository.create("by-git")
    other.create("with-its-repository")
    repository.call("remove", worktree="by-tool")
    repository.git("worktree", "remove", str(by_git))
    shutil.rmtree(other.root)
    ports = [repository.call("create", branch=name)["ports"]["dev"] for name in "abc"]
    assert ports == [base_port + 1, base_port + 2, base_port + 3]


@pytest.mark.parametrize("count", [1, 2])
def test_twenty_creates_at_once_share_no_port(tmp_path, dev, base_port, count):
    repositories = [Repository(tmp_path / f"app{number}") for number in range(count)]
    for each in repositories:
        each.configure(dev=dev, services={"db": {"base_port": base_port + 5}})
        each.git("remote", "add", "origin", ".")
        each.git("fetch", "--quiet", "origin")
    calls = [
        repositories[number % count].spawn(
            "create", f"task/{number // count}", "--base=origin/main"
        )
        for number in range(20)
    ]
    replies = [reply_of(each) for each in calls]
    ports = {port for reply in replies for port in reply["ports"].values()}
    assert len(ports) == 40
    assert ports == set(leased_ports())
    assert all(Path(reply["path"], "README.md").exists() for reply in replies)
    assert sum(len(each.status()) for each in repositories) == 20


def test_creates_of_one_branch_at_once_give_one_worktree(repository, dev):
    repository.configure(dev=dev, hooks={"post_create": "echo ran >> .env"})
    replies = [reply_of(each) for each in [repository.spawn("create", "task") for _ in range(5)]]
    assert sorted(reply["created"] for reply in replies) == [False] * 4 + [True]
    assert Path(replies[0]["path"], ".env").read_text() == "ran\n"
    assert len(leased_ports()) == 1


def test_an_inherited_git_dir_is_ignored(repository, tmp_path, monkeypatch):
    other = Repository(tmp_path / "other")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(other.root / ".git"))
        patch.setenv("GIT_INDEX_FILE", str(other.root / ".git/index"))
        repository.create()
    assert (repository.branches(), other.branches()) == (["main", "task"], ["main"])


@pytest.mark.parametrize("branch", ["origin/unfetched", "fork/task", "refs/heads/task", "v1"])
def test_no_branch_is_made_to_shadow_another_kind_of_ref(repository, branch):
    repository.git("update-ref", "refs/remotes/fork/task", "HEAD")
    repository.git("tag", "v1")
    assert f"with `base` {branch}" in repository.refusal("create", branch=branch)
    repository.assert_untouched()


def test_a_folder_of_other_worktrees_is_not_said_to_be_in_the_way(repository):
    inner = repository.create("fix/login")
    assert f"would hold the worktree {inner}" in repository.refusal("create", branch="fix")


def test_work_begun_during_a_setup_that_then_fails_is_saved(repository):
    repository.configure(hooks={"post_create": "echo begun > new.py; mkdir node_modules; false"})
    message = repository.refusal("create", branch="task")
    repository.assert_untouched()
    copies = Path(message.rpartition(" are in ")[2].removesuffix("."))
    assert {file.name: file.read_text() for file in copies.iterdir()} == {"new.py": "begun\n"}
