"""`python -m benchmarks [NAME ...]` runs each bench_NAME.py, or all of them."""

import importlib
import sys
from pathlib import Path

available = sorted(path.stem for path in Path(__file__).parent.glob("bench_*.py"))
for module in [f"bench_{name}" for name in sys.argv[1:]] or available:
    importlib.import_module(f"benchmarks.{module}").main()
