"""A hook that logs what it is given and answers as the test has told it, in $HOME/puppet."""

import json
import os
import sys
from pathlib import Path

stage = Path(os.environ["HOME"], "puppet")
text = sys.stdin.buffer.read().decode()
event = json.loads(text)
seen = {"event": event, "label": sys.argv[1:], "cwd": os.getcwd(), "env": dict(os.environ)}
with open(stage / "log", "ab", buffering=0) as log:
    log.write(f"{json.dumps(seen)}\n".encode())

for cue in json.loads((stage / "cues").read_bytes()):
    if cue["event"] == event["hook_event_name"] and cue["when"] in text:
        answer = cue["answer"]
        print(answer if isinstance(answer, str) else json.dumps(answer))
        print(cue["stderr"], file=sys.stderr)
        sys.exit(cue["status"])
