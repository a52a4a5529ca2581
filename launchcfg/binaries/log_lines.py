"""The lines of a build log, less what terminals, build tools and CI services add to them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from launchcfg.model.kernel import Kernel

# Colours and cursor moves, hyperlinks, and the character-set switch of `tput sgr0`.
_ESCAPE = r"(?:\x1b|\u241b|\^\[)(?:\[[0-?]{0,40}[@-~]|\][^\x07\x1b\n]{0,2000}\x07?|\(B|\\)"
# MSBuild's `3>` and BuildKit's `#3 ` say which of several parallel jobs wrote the line.
_JOB = re.compile(r"(?:^|[\s\]])(?:(\d{1,6})(?::\d+)?>|#(\d{1,6}) )")
_MSBUILD_SUFFIX = re.compile(r" (?:\[[^\[\]]*proj\]|\(TaskId:\d+\))$")
_SOURCE_COMMENT = re.compile(r"\s*(?://|/\*|\* )")
_LONGEST_PREFIX = 400
# What web pages and word processors make of a log, and the NULs of appending from PowerShell.
_PASTED = {
    **dict.fromkeys("\xa0\u202f", " "),
    **dict.fromkeys(("\u2018", "\u2019", "&#39;", "&#x27;"), "'"),
    **dict.fromkeys("\0\u200b\ufeff", ""),
}


class Line(NamedTuple):
    number: int
    job: str
    before: str
    marker: re.Match[str]
    after: str
    is_whole: bool
    """False for a last line with no line end, which may have been cut."""


class Findings:
    """What a reader of text found, each with the number of the line that it starts on."""

    def __init__(self) -> None:
        self.kernels: list[tuple[int, Kernel]] = []
        self.problems: list[tuple[int, str]] = []
        self.variants: dict[int, tuple[tuple[str, ...], Kernel]] = {}
        """For a kernel with no target: the targets that count differently, and what it is there."""


def plain_log(text: str) -> str:
    for written, meant in _PASTED.items():
        text = text.replace(written, meant)
    has_any = "\x1b" in text or "\u241b" in text or "^[" in text
    return re.sub(_ESCAPE, "", text) if has_any else text


def marked_lines(text: str, marker: re.Pattern[str]) -> Iterator[Line]:
    """Each line that has the marker, split at it. A log that source quotes is passed over."""
    number, counted_to, job = 1, 0, ""
    position = 0
    while found := marker.search(text, position):
        start = text.rfind("\n", 0, found.start()) + 1
        end = text.find("\n", found.end())
        position = len(text) if end < 0 else end
        number += text.count("\n", counted_to, start)
        counted_to = start
        before = text[start : found.start()]
        if _SOURCE_COMMENT.match(before):
            continue
        # On a console, MSBuild numbers a line only when the job changes.
        if numbered := _JOB.search(before, 0, _LONGEST_PREFIX):
            job = numbered[1] or numbered[2]
        after = _MSBUILD_SUFFIX.sub("", text[found.end() : position].rstrip())
        yield Line(number, job, before[-_LONGEST_PREFIX:], found, after.strip(), end >= 0)


def named(name: str) -> str:
    """A kernel's name, for a problem."""
    return f"kernel {name!r:.120}"
