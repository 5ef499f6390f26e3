"""One driver for each host whose CLI can be run against a mock model."""

from skillpress.verify.hosts.base import Host
from skillpress.verify.hosts.claude import Claude
from skillpress.verify.hosts.codex import Codex
from skillpress.verify.hosts.copilot import Copilot
from skillpress.verify.hosts.gemini import Gemini
from skillpress.verify.hosts.opencode import OpenCode

DRIVERS: dict[str, type[Host]] = {
    driver.name: driver for driver in (Claude, Codex, Copilot, Gemini, OpenCode)
}

__all__ = ["DRIVERS", "Host"]
