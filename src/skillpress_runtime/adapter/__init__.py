"""Runs hooks written for Claude Code in another host.

A host starts the adapter once per event. A dialect module puts the host's input into Claude
Code's words (`read`), the matching hooks run, and the dialect words their verdict (`write`).
The user waits for all of it, so `json`, `re`, `subprocess` and `typing` load only when needed.
"""
