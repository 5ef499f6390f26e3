"""Spec-driven Changes, several at once in one repository. `tools` is the way in."""
