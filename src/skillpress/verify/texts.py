"""Finding a text in what the model received, however a host has escaped or wrapped it."""

import html
import re

from skillpress.bundle import Bundle
from skillpress.files import decode_text
from skillpress.verify.results import MismatchError
from skillpress.verify.rig.script import Request
from skillpress_runtime.session_start import SKILL_MARK, wrap

DISTINCT = 120
"""So many letters of a text do not turn up elsewhere by chance."""


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", html.unescape(text)).casefold()


def expect_one_bootstrap(bundle: Bundle, text: str, request: Request | None = None) -> str:
    """Raise unless `text` holds the bundle's bootstrap exactly once, and whole."""
    assert bundle.bootstrap and bundle.plugin.bootstrap
    skill = bundle.plugin.bootstrap
    body = wrap(SKILL_MARK, decode_text(bundle.files[f"skills/{skill.folder}/SKILL.md"].read()))
    seen, whole = letters(text), letters(bundle.bootstrap)
    # A second copy may lack our wrapper or be cut short, so the skill's opening is counted too.
    opening = letters(body)[:DISTINCT]
    if len(opening) < DISTINCT or opening in letters(skill.document.description):
        opening = whole[:DISTINCT]
    copies = seen.count(opening) // whole.count(opening)
    if copies == 1 and bundle.bootstrap in text:
        return f"one copy of `{skill.name}`, {len(bundle.bootstrap):,} characters"
    if copies != 1:
        found = f"{copies} copies"
    else:
        found = "one copy, altered" if whole in seen else "one copy, cut short"
    raise MismatchError(f"one whole copy of `{skill.name}`", found, request)
