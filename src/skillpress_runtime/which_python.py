"""Print the path of this interpreter, past any shim or virtual environment, if it is new enough."""

import os
import sys

if sys.hexversion < 0x03090000:
    sys.exit(1)
sys.stdout.buffer.write(os.fsencode(os.path.realpath(sys.executable)))
