"""`__main__.py PLUGIN EVENT`. A script gets no bytecode cache, so this one only hands over."""

import gc
import os
import sys

if __name__ == "__main__":
    gc.disable()  # The run is too short to gain by it.
    own_path = sys.path[:]
    lib = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    sys.path.insert(0, lib)
    from skillpress_runtime.adapter.entry import main

    main(os.path.dirname(lib), sys.argv[2], own_path)
