"""One session in a real host, judged by what the model received."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from skillpress.bundle import Bundle
from skillpress.verify import components
from skillpress.verify.hooks import check_hooks
from skillpress.verify.hosts import Host
from skillpress.verify.results import Check, MismatchError, Sheet, some
from skillpress.verify.rig.script import Request
from skillpress.verify.texts import expect_one_bootstrap, letters

FIRST_PROMPT = "Good morning, this is the first prompt."
NEW_REPOSITORY = "git init && git -c user.name=verify -c user.email= commit --allow-empty -m Start"


def checks_for(bundle: Bundle) -> list[Check]:
    """Those that a host can make of this bundle."""
    applies: dict[Check, object] = {
        "install": True,
        "skills": components.kept(bundle, "skill"),
        "startup": bundle.bootstrap,
        "clear": bundle.bootstrap,
        "compaction": bundle.bootstrap,
        "commands": components.commands_of(bundle),
        "agents": components.kept(bundle, "agent"),
        "hooks": components.kept(bundle, "hook"),
        "servers": components.kept(bundle, "server"),
    }
    return [check for check, reason in applies.items() if reason]


class Session:
    def __init__(self, host: Host, bundle: Bundle, output: Path) -> None:
        self.host, self.bundle, self.output = host, bundle, output
        self.first: Request

    def examine(self, sheet: Sheet, wanted: Collection[Check]) -> bool:
        """Returns whether the session started."""
        if not sheet.attempt("install", self.install):
            return False
        host, bundle = self.host, self.bundle
        checks: dict[Check, Callable[[], str]] = {
            "skills": self.skills,
            "agents": partial(components.check_agents, host, bundle, self.first),
            "startup": partial(self._holds_bootstrap, self.first),
            "hooks": partial(check_hooks, host, bundle),
            "servers": partial(components.check_servers, host, bundle, self.first),
            "clear": self.clear,
            "compaction": self.compaction,
            "commands": partial(components.check_commands, host, bundle),
        }
        for check, make in checks.items():
            if check in wanted:
                sheet.attempt(check, make)
        return True

    def install(self) -> str:
        # Hooks tend to assume a repository.
        self.host.run("sh", "-c", NEW_REPOSITORY, check=False)
        self.host.install(self.output, self.bundle.plugin.name)
        self.first = self.host.prompt(FIRST_PROMPT).first
        return "installed, and a prompt reached the model"

    def skills(self) -> str:
        bundle, seen = self.bundle, self.host.listed_skills(self.first)
        # Claude Code lists a skill with `paths` only once such a file has been touched.
        folders = {s.folder for s in bundle.plugin.skills if "paths" not in s.document.fields}
        due = [listed.name for listed in bundle.listed if listed.folder in folders]
        if missing := [name for name in due if name not in seen]:
            raise MismatchError(f"{len(due)} listed", f"no {some(missing)}", self.first)
        if leaked := list(self._user_only_skills_among(seen)):
            raise MismatchError("no user-only skill to be listed", some(leaked), self.first)
        return f"{len(due)} listed"

    def _user_only_skills_among(self, seen: set[str]) -> Iterator[str]:
        bundle, text = self.bundle, letters(self.first.text)
        others = seen - {listed.name for listed in bundle.listed}
        for outcome, document in components.user_only_skills(bundle):
            name = bundle.skill_name(outcome.called)
            # Without a prefix, the name alone could be that of one of the host's own skills.
            if name in others and (name != outcome.called or letters(document.description) in text):
                yield name

    def clear(self) -> str:
        self.host.clear()
        request = self.host.prompt("This comes after clearing.").first
        if FIRST_PROMPT in request.text:
            raise MismatchError("a cleared conversation", "the old one", request)
        return self._holds_bootstrap(request)

    def compaction(self) -> str:
        self.host.prompt("This gives the host something to compact.")
        summary = self.host.compact()
        request = self.host.prompt("This comes after compaction.").first
        if summary not in request.text:
            raise MismatchError("a compacted conversation", "no summary", request)
        return self._holds_bootstrap(request)

    def _holds_bootstrap(self, request: Request) -> str:
        return expect_one_bootstrap(self.bundle, request.text, request)
