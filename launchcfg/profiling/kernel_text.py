"""What OpenCL source shows of one kernel, for drivers that give no machine code to read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from launchcfg.binaries.declarations import without_comments
from launchcfg.model.code import Source

_BARRIER = re.compile(r"\b(work_group_)?barrier\b")
_GROUP_FUNCTION = re.compile(r"work_group_\w+(?<!_size)(?<!_size_hint)\s*\(")
_BLOCK_QUERY = re.compile(r"get_(enqueued_)?(local|group|num)_|sub_group")
_HIDDEN_TEXT = re.compile(r"#\s*include|##")
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"|' r"'(?:[^'\\\n]|\\.)'")
_HEADING = re.compile(r"\w[\s*]+(\w+)\s*\([^()]*\)\s*\Z")
_LONGEST_HEADING = 2000
_WORD = re.compile(r"\w+")


class KernelText(NamedTuple):
    has_barrier: bool
    may_have_barrier: bool
    may_see_its_block: bool
    """Without that, it computes from the global index alone, and so the same in any block."""
    prints: bool


def read_kernel_text(name: str, source: Source) -> KernelText:
    text = _STRING.sub('""', without_comments(source))
    is_whole = not _HIDDEN_TEXT.search(text)
    options = (word.removeprefix("-D") for word in source.options)
    text = _reached_from(" ".join((name, *options)), text)
    has_barrier = bool(_BARRIER.search(text))
    may_have_barrier = has_barrier or not is_whole or bool(_GROUP_FUNCTION.search(text))
    return KernelText(
        has_barrier=has_barrier,
        may_have_barrier=may_have_barrier,
        may_see_its_block=may_have_barrier or bool(_BLOCK_QUERY.search(text)),
        prints="printf" in _WORD.findall(text),
    )


def _reached_from(start: str, text: str) -> str:
    """`start`, all that is not plainly a function, and the functions that those name in turn."""
    functions: dict[str, list[str]] = {}
    kept, end = [start], 0
    for name, begin, after in _functions(text):
        kept.append(text[end:begin])
        functions.setdefault(name, []).append(text[begin:after])
        end = after
    kept.append(text[end:])
    for part in kept:  # It grows meanwhile.
        for word in _WORD.findall(part):
            kept += functions.pop(word, ())
    return "\n".join(kept)


def _functions(text: str) -> Iterator[tuple[str, int, int]]:
    """Each one's name, and its span from that name on."""
    depth, end, heading = 0, 0, None
    for brace in re.finditer(r"[{}]", text):
        if brace[0] == "{" and not depth:
            start = max(end, brace.start() - _LONGEST_HEADING)
            heading = _HEADING.search(text, start, brace.start())
        depth = depth + 1 if brace[0] == "{" else max(depth - 1, 0)
        if not depth:
            end = brace.end()
            # A macro that is defined in a function outlives it.
            if heading and not re.search(r"#\s*define", text[heading.start() : end]):
                yield heading[1], heading.start(1), end
            heading = None
