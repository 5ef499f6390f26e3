"""A spec as sections under Markdown headings, and the three-way merge of those sections.

Empty text stands for a spec that does not exist.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from skillpress_runtime.changes.pause import fault_at

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})(.*)")
_LABEL = re.compile(r"(?i)(requirement|需求)\s*[:：]\s*")
_SCENARIO = re.compile(r"(?i)(scenario|场景)\s*[:：]")
_GROUPS = ("requirements", "需求")
_PROSE = ("purpose", "overview", "目的", "概述")


class Section(NamedTuple):
    title: str
    text: str
    is_requirement: bool


Sections = dict[str, Section]


class Merge(NamedTuple):
    """`text` holds conflict markers round each section that `clashes` names."""

    text: str
    clashes: list[str]


class _Heading(NamedTuple):
    row: int
    level: int
    title: str
    labelled: bool


def tidy(text: str) -> str:
    """The text without the trailing spaces and blank lines that editors add and remove."""
    return "\n".join(filter(None, (line.rstrip() for line in text.split("\n"))))


def same(one: str, other: str) -> bool:
    return one == other or tidy(one) == tidy(other)


def key_of(title: str) -> str:
    """What identifies a requirement: its title, whatever the label, case and spacing."""
    label = _LABEL.match(title := title.strip())
    words = title[label.end() if label else 0 :].split()
    return unicodedata.normalize("NFC", " ".join(words)).casefold()


def parse_spec(text: str, file: str) -> Sections:
    """The sections by key, in order. The title and whatever precedes the first have the key ""."""
    lines = text.split("\n")
    headings = list(_headings(lines, file))
    any_labelled = any(heading.labelled for heading in headings)
    starts = list(_section_starts(headings))
    ends = [heading.row for heading, _ in starts] + [len(lines)]
    sections = {"": Section("(the introduction)", "\n".join(lines[: ends[0]]).rstrip(), False)}
    for (heading, is_group), end in zip(starts, ends[1:]):
        key = key_of(heading.title)
        unlabelled = not (any_labelled or is_group or key in _PROSE)
        is_requirement = heading.labelled or unlabelled
        if is_requirement and key in sections:
            cause = f"a second requirement is called `{heading.title}`; rename one"
            raise fault_at(file, heading.row + 1, cause)
        while key in sections:
            key += "#"  # prose may repeat a title
        body = "\n".join(lines[heading.row : end]).rstrip()
        sections[key] = Section(heading.title, body, is_requirement)
    return {key: section for key, section in sections.items() if section.text}


def _headings(lines: list[str], file: str) -> Iterator[_Heading]:
    fence, opened = "", 0
    for row, line in enumerate(lines):
        mark = _FENCE.match(line)
        if fence:
            if mark and mark[1].startswith(fence) and not mark[2].strip():
                fence = ""
        elif mark:
            fence, opened = mark[1], row
        elif line.startswith(("<<<<<<< ", ">>>>>>> ")):
            cause = "a clash is unresolved; write the one text that is meant and delete the markers"
            raise fault_at(file, row + 1, cause)
        elif (heading := _HEADING.match(line)) and not _SCENARIO.match(heading[2]):
            title = re.sub(r"\s#+$", "", heading[2].rstrip()).rstrip()
            label = _LABEL.match(title)
            yield _Heading(row, len(heading[1]), title[label.end() if label else 0 :], bool(label))
    if fence:
        raise fault_at(file, opened + 1, "this code fence is never closed, and hides what follows")


def _section_starts(headings: list[_Heading]) -> Iterator[tuple[_Heading, bool]]:
    """Each heading that opens a section, and whether it only groups the sections below it."""
    top = [heading for heading in headings if heading.level == 1]
    if len(top) == 1 and top[0] is headings[0] and not top[0].labelled:
        headings = headings[1:]
    inside = 6  # headings deeper than this belong to the open section
    for heading in headings:
        if heading.labelled or heading.level <= inside:
            is_group = not heading.labelled and key_of(heading.title) in _GROUPS
            inside = 6 if is_group else heading.level
            yield heading, is_group


def requirements(sections: Sections) -> Sections:
    return {key: section for key, section in sections.items() if section.is_requirement}


def differences(before: Sections, after: Sections) -> dict[str, list[str]]:
    """The titles of the requirements that are `added`, `modified` and `removed`, where any are."""
    old, new = requirements(before), requirements(after)
    found = {
        "added": [new[key].title for key in new if key not in old],
        "modified": [
            new[key].title for key in new if key in old and not same(old[key].text, new[key].text)
        ],
        "removed": [old[key].title for key in old if key not in new],
    }
    return {kind: titles for kind, titles in found.items() if titles}


def without_requirements(text: str, file: str) -> str:
    return _join([each.text for each in parse_spec(text, file).values() if not each.is_requirement])


def merge(base: str, ours: str, theirs: str, file: str) -> Merge:
    """Combine what `ours` and `theirs` each did to `base`, a section at a time."""
    if same(base, theirs) or same(ours, theirs):
        return Merge(ours, [])
    if same(base, ours):
        return Merge(theirs, [])
    versions = [parse_spec(text, file) for text in (base, ours, theirs)]
    texts, clashes = [], []
    for key in _merged_order(*versions):
        old, our, their = (each[key].text if key in each else "" for each in versions)
        if same(old, our):
            texts.append(their)
        elif same(old, their) or same(our, their):
            texts.append(our)
        else:
            clashes.append(next(each[key].title for each in versions if key in each))
            parts = ("<<<<<<< proposed", our, "||||||| before", old, "=======", their)
            texts.append("\n".join([*filter(None, parts), ">>>>>>> latest"]))
    return Merge(_join(texts), clashes)


def _merged_order(base: Sections, ours: Sections, theirs: Sections) -> list[str]:
    """One side's order, with each section that only the other has behind its predecessor."""
    reordered = [key for key in ours if key in base] != [key for key in base if key in ours]
    leader, follower = (ours, theirs) if reordered else (theirs, ours)
    newcomers = requirements(leader).keys() - follower.keys()
    order, place = list(leader), 0
    for key in follower:
        if key in leader:
            place = order.index(key) + 1
            continue
        while place < len(order) and order[place] in newcomers:
            place += 1
        order.insert(place, key)
        place += 1
    return sorted(order, key=bool)  # the introduction stays first


def _join(texts: list[str]) -> str:
    return "\n".join(f"{text}\n" for text in texts if text)
