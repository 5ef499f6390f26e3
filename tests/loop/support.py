import json

from tests.support import read_tree


def skill(name, body="Do it."):
    return f"---\nname: {name}\ndescription: Use to {name}\n---\n{body}\n"


def hooks(*handlers, event="PreToolUse"):
    return json.dumps({"hooks": {event: [{"hooks": [{"type": "command", **h} for h in handlers]}]}})


SOURCE = {
    "skillpress.yaml": "name: acme\nversion: 1.0.0\nbootstrap: start\n",
    "skills/start/SKILL.md": skill("start", "Warm the pot."),
    "skills/brew/SKILL.md": skill("brew"),
    "skills/brew/run.sh": "#!/bin/sh\necho brewing\n",
    "skills/brew/leaves.csv": b"\xef\xbb\xbfkind,minutes\r\ngreen,2\r\n",
}
WITH_CODE = {
    "hooks/hooks.json": hooks({"command": 'sh "${CLAUDE_PLUGIN_ROOT}/guard.sh"', "timeout": 7}),
    "guard.sh": "exit 0\n",
    "commands/order.md": "---\ndescription: Order tea\n---\nBring $ARGUMENTS.\n",
    ".mcp.json": json.dumps({"kettle": {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/k.sh"]}}),
    "k.sh": "cat\n",
}


def snapshot(root):
    """Files, and also folders and permissions."""
    return read_tree(root), {path: path.lstat().st_mode for path in root.rglob("*")}


def edit(path, old, new):
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
