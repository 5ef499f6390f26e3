"""Refuses any write to the ledger."""

import json
import sys

if json.load(sys.stdin)["tool_input"]["file_path"].endswith("ledger.txt"):
    print("Only the owner writes in the ledger.", file=sys.stderr)
    sys.exit(2)
