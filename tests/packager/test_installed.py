"""skillpress outside its checkout builds the same bytes as inside."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support import REPOSITORY, git, make_repository, read_tree


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_builds_the_same_bytes(tmp_path, origin):
    clone = tmp_path / "clone"
    for name in git(REPOSITORY, "ls-files", "-zco", "--exclude-standard").split("\0"):
        if (REPOSITORY / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, clone / name)
    make_repository(clone, {"README.md": (REPOSITORY / "README.md").read_bytes()})
    run(sys.executable, "build.py", cwd=clone)

    environment = tmp_path / "venv"
    venv.create(environment)
    # The dependencies are borrowed, so that no network is needed. A plain path entry does not
    # run the .pth files there, so the editable install stays out of sight.
    (site,) = environment.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    requirement = f"git+{clone.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-P", "-m", "build", "--no-isolation", "-o", "wheelhouse", cwd=clone)
        (requirement,) = (clone / "wheelhouse").glob("*.whl")
    install = ["install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(environment / "bin/python", "-m", "pip", *install, requirement, cwd=tmp_path)

    # With its own harnesses and templates gone, the source must make do with the wheel's.
    for folder in ("harnesses", "templates"):
        shutil.rmtree(clone / folder)
    run(environment / "bin/skillpress", "build", clone, "-o", "out", cwd=tmp_path)
    assert (site / "skillpress/_data/harnesses/claude.yaml").exists()
    (clone / "dist/.gitignore").unlink()
    assert read_tree(tmp_path / "out") == read_tree(clone / "dist")


def test_python_m_build_is_not_mistaken_for_ours():
    done = subprocess.run(
        [sys.executable, "-m", "build"], cwd=REPOSITORY, capture_output=True, text=True
    )
    assert (done.returncode, "make wheel" in done.stderr) == (1, True)
