"""Helpers for tests that must control which hosts can be found."""

import os
import shutil
import sys
from pathlib import Path

from skillpress.verify.hosts import DRIVERS


def path_without_hosts(folder):
    """A PATH with this Python, node and the system's tools, and no host that the machine has."""
    for name in ("git", "node"):
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    for system in ("/usr/bin", "/bin"):
        for tool in Path(system).iterdir():
            if tool.name not in DRIVERS and not os.path.lexists(folder / tool.name):
                (folder / tool.name).symlink_to(tool)
    return os.pathsep.join([str(Path(sys.executable).parent), str(folder)])
