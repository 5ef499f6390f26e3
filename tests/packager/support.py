import json

from click.testing import CliRunner

from skillpress.cli import cli
from tests.support import write_tree

HOSTS = ["claude", "codex", "copilot", "cursor", "gemini"]
CONFIG = "name: acme\nversion: 1.2.0\ndescription: Acme's skills\nauthor: {name: Acme}\n"


def skill(name, body="Do the thing.\n", more=""):
    return f"---\nname: {name}\ndescription: Use for {name}.\n{more}---\n{body}"


class Source:
    """A source folder, and the command line that builds it."""

    def __init__(self, root):
        self.root = root
        self.dist = root / "dist"

    def write(self, files):
        write_tree(self.root, files)
        return self

    def run(self, *options):
        return CliRunner().invoke(cli, ["build", str(self.root), *options], catch_exceptions=False)

    def report(self, *options):
        return json.loads(self.run("--json", *options).stdout)

    def build(self, *options):
        report = self.report(*options)
        assert report["ok"], report["problems"]
        return report

    def errors(self, *options):
        """Each error as (code, file, line), from a build that must fail."""
        report = self.report(*options)
        assert not report["ok"]
        errors = [p for p in report["problems"] if p["severity"] == "error"]
        assert all(error["cause"] and error["fix"] for error in errors)
        return [(error["code"], error["file"], error["line"]) for error in errors]

    def text(self, harness, path, plugin="acme"):
        return (self.dist / harness / plugin / path).read_bytes().decode()

    def json(self, harness, path, plugin="acme"):
        return json.loads(self.text(harness, path, plugin))

    def files(self, harness, plugin="acme"):
        bundle = self.dist / harness / plugin
        return {p.relative_to(bundle).as_posix() for p in bundle.rglob("*") if p.is_file()}


def fates(report, kind, name):
    """What became of one component, by harness."""
    return {
        bundle["harness"]: component["fate"]
        for bundle in report["bundles"]
        for component in bundle["components"]
        if (component["kind"], component["name"]) == (kind, name)
    }


def codes(report):
    return [problem["code"] for problem in report["problems"]]
