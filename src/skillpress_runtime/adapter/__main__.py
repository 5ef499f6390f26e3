"""`__main__.py PLUGIN EVENT`. A script gets no bytecode cache, so this one only hands over."""

import os
import sys

if __name__ == "__main__":
    own_path = sys.path[:]
    lib = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    sys.path.insert(0, lib)
    from skillpress_runtime.adapter.entry import main

    main(os.path.dirname(lib), sys.argv[2], own_path)
