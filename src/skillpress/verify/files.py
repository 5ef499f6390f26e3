"""The check that needs nothing to run: manifests parse, and name only files that exist."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from skillpress.bundle import Bundle
from skillpress.verify.components import kept_hooks, kept_servers
from skillpress.verify.results import MismatchError, some
from skillpress.verify.rig.script import Json, strings

PATH_KEYS = ("skills", "commands", "agents", "rules", "hooks", "mcpServers", "apps")
FILE_KEYS = ("main", "contextFileName", "logo", "logoDark", "composerIcon", "screenshots")
# A script below any host's spelling of the plugin's folder. Other files may be made at run time.
_SCRIPT = re.compile(
    r"(?:PLUGIN_ROOT|extensionPath)\}?\"?/"
    r"([\w./@+-]+\.(?:py|sh|bash|[cm]?js|ts|rb|ps1|cmd))(?![\w./*$-])"
)


def read_object(file: Path) -> Json:
    try:
        value = json.loads(file.read_bytes())
    except OSError:
        raise MismatchError(f"a file {file.name}", f"none in {file.parent}") from None
    except ValueError as error:
        raise MismatchError(f"JSON in {file}", f"an error: {error}") from None
    if not isinstance(value, dict):
        raise MismatchError(f"an object in {file}", f"a {type(value).__name__}")
    return value


def check_files(bundle: Bundle, output: Path) -> str:
    harness, folder = bundle.harness, output / bundle.folder
    manifest = read_object(folder / harness.manifest.path)
    if (name := manifest.get("name")) != bundle.plugin.name:
        raise MismatchError(f"the name `{bundle.plugin.name}` in the manifest", f"`{name}`")
    if harness.catalog:
        _check_catalog(bundle, output, harness.catalog.path)
    named = {*_named_by_manifest(manifest), *_scripts(bundle, folder, manifest)}
    if missing := sorted(path for path in named if not (folder / path).exists()):
        raise MismatchError("every file that a manifest names", f"no {some(missing)}")
    return "every file that a manifest names exists"


def _check_catalog(bundle: Bundle, output: Path, path: str) -> None:
    entries = read_object(output / path).get("plugins", [])
    sources = [entry["source"] for entry in entries if entry["name"] == bundle.plugin.name]
    folders = [source["path"] if isinstance(source, dict) else source for source in sources]
    if [output / folder for folder in folders] != [output / bundle.folder]:
        raise MismatchError(f"one entry for ./{bundle.folder} in {path}", some(folders) or "none")


def _named_by_manifest(manifest: Json) -> Iterator[str]:
    for table in (manifest, manifest.get("interface", {})):
        for key in (*PATH_KEYS, *FILE_KEYS):
            values = table.get(key)
            for value in values if isinstance(values, list) else [values]:
                if isinstance(value, str) and "://" not in value:
                    yield value


def _scripts(bundle: Bundle, folder: Path, manifest: Json) -> Iterator[str]:
    """What hooks and servers start. The source is read too, since an adapter hides its hooks."""
    parts = (bundle.harness.hooks, bundle.harness.servers)
    paths = [part.path for part in parts if part and part.path and part.path in bundle.files]
    settings = [
        manifest.get("mcpServers"),
        [read_object(folder / path) for path in paths],
        [hook.handler for hook in kept_hooks(bundle)],
        [server.settings for server in kept_servers(bundle)],
    ]
    for text in strings(settings):
        yield from _SCRIPT.findall(text)
