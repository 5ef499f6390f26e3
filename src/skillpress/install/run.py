"""One run of `install` or `uninstall`, from the user's choices to the report."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from msgspec import Struct

from skillpress.bundle import Bundle
from skillpress.emit import locked
from skillpress.harness import Harness
from skillpress.install.choice import rivals_of, usual_plugins
from skillpress.install.placement import Changes, Placement
from skillpress.install.record import Installed, Site
from skillpress.model import Project
from skillpress_runtime.core.errors import Refusal


class Report(Struct):
    installed: list[Installed] = []
    removed: list[Installed] = []
    steps: list[str] = []
    """The commands that ran and the files that changed or, in a dry run, would."""
    notes: list[str] = []
    todo: list[str] = []
    """What is left for the user."""
    failures: list[str] = []


class Run:
    def __init__(self, site: Site, dry_run: bool) -> None:
        self.site, self.dry_run = site, dry_run
        self.report = Report()

    def recorded(self, marketplace: str, harness: str) -> list[Installed]:
        own = (marketplace, harness)
        return [e for e in self.site.record.installed if (e.marketplace, e.harness) == own]

    def choose(
        self, project: Project, harness: Harness, offered: list[str], named: Collection[str]
    ) -> tuple[list[str], list[Installed]]:
        """The plugins to install in a host, and those that go: rivals, or no longer offered."""
        recorded = self.recorded(project.name, harness.name)
        if named:
            chosen = [name for name in offered if name in named]
            self.report.notes += [
                f"`{name}` is not built for {harness.title}."
                for name in named
                if name not in offered
            ]
        else:
            chosen = usual_plugins(project, offered, [each.plugin for each in recorded])
            self.report.notes += [
                f"`{name}` is an alternative, and was left out. To switch, use --plugin {name}."
                for name in offered
                if name not in chosen
            ]
        leaving = {rival for name in chosen for rival in rivals_of(project, name)}
        if not named:
            leaving |= {each.plugin for each in recorded}.difference(offered)
        return chosen, [each for each in recorded if each.plugin in leaving]

    def refuse_both_forms(self, marketplace: str, harness: Harness, is_flat: bool) -> None:
        if any(each.is_flat != is_flat for each in self.recorded(marketplace, harness.name)):
            form, flag = ("through the host", "") if is_flat else ("with --user", " --user")
            raise Refusal(
                f"{harness.title} already has {marketplace}, installed {form}, and would get it "
                f"twice. First run `skillpress uninstall{flag} --harness {harness.name}`."
            )

    def note_drops(self, bundles: list[Bundle]) -> None:
        drops = Counter(
            (bundle.harness.title, outcome.kind, outcome.reason)
            for bundle in bundles
            for outcome in bundle.outcomes
            if outcome.fate == "dropped"
        )
        for (title, kind, reason), count in drops.items():
            self.report.notes.append(
                f"{title} goes without {count} {kind}{'s' * (count > 1)}: {reason}."
            )

    def change_files(self, leaving: list[Installed], arriving: list[Placement]) -> None:
        changes = Changes(self.site, leaving, arriving)
        if not self.dry_run:
            changes.apply()
        self.report.steps += changes.steps()
        self.report.installed += [placement.installed for placement in arriving]
        self.report.removed += leaving
        self.report.notes += [
            f"{self.site.shown(path)} has changes of yours, which stay." for path in changes.spared
        ]


@contextmanager
def running(is_project: bool, dry_run: bool) -> Iterator[Run]:
    """Two runs at one site take turns."""
    site = Site(is_project)
    try:
        with locked(site.base):
            site.load()
            yield Run(site, dry_run)
    except OSError as error:
        raise Refusal(
            f"{error.filename or site.base}: {error.strerror or error}. "
            "Mend that, and run the command again."
        ) from None
