"""Adds context that can only be right if the hook was given the prompt."""

import json
import sys

context = "The guest said: " + json.load(sys.stdin)["prompt"].upper()
answer = {"hookEventName": "UserPromptSubmit", "additionalContext": context}
print(json.dumps({"hookSpecificOutput": answer}))
