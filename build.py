"""`python build.py [options]` builds this repository into dist/."""

import sys
from pathlib import Path

if __spec__ is not None:
    sys.exit("This is skillpress's own build.py. To make a wheel, run `make wheel`.")

root = Path(__file__).resolve().parent
sys.path[0] = str(root / "src")
sys.argv[1:1] = ["build", str(root)]

from skillpress.__main__ import main  # noqa: E402

main()
