# SPDX-License-Identifier: Apache-2.0
"""Fills in the parts of packaging/kubernetes that repeat what is defined elsewhere.

The files in packaging/kubernetes are edited by hand, and must be complete, because they are applied as they are and
built into mysqlopctl. A region is the lines of such a file between a BEGIN and an END comment.
"""

from typing import Iterable, NamedTuple

from .sources import NOTICE, TOP, Files


class Region(NamedTuple):
    path: str
    topic: str  # as the two comments name it
    lines: list[str]  # without the indentation of the BEGIN comment, which they are given


def fill(text: str, region: Region) -> str:
    begin, end = f"# BEGIN {region.topic}. {NOTICE}", f"# END {region.topic}."
    before, rest = text.split(begin)
    _, after = rest.split(end)
    indent = before.rpartition("\n")[2]
    return before + f"\n{indent}".join([begin, *region.lines, end]) + after


def stale_files(regions: Iterable[Region]) -> Files:
    """The new text of each file in which one of these regions is out of date."""
    texts: Files = {}
    for region in regions:
        texts[region.path] = fill(texts.get(region.path) or (TOP / region.path).read_text(), region)
    return {path: text for path, text in texts.items() if text != (TOP / path).read_text()}
