"""The many ways to write one product's or one target's name."""

import re
from collections.abc import Iterator

from launchcfg.model.device import Vendor

_VENDOR_WORDS: dict[str, Vendor] = {
    "nvidia": "nvidia",
    "geforce": "nvidia",
    "tesla": "nvidia",
    "amd": "amd",
    "radeon": "amd",
    "instinct": "amd",
    "intel": "intel",
}
_FILLER_WORDS = (*_VENDOR_WORDS, "datacenter", "graphics", "gpu", "generation", "edition")
_SEPARATORS = dict.fromkeys(map(ord, " \t\xa0-\u2010\u2011\u2013_.,/()\xae\u2122"))

# In the order in which they stack: "Quadro RTX 6000", "Arc Pro B60", "Jetson AGX Orin".
_PRODUCT_LINES = ("quadro", "jetson", "agx", "rtx", "gtx", "rx", "arc", "ai", "pro", "uhd", "max")

# What drivers and shops add to a name, least telling first. A variant with another unit count has
# a row of its own, which matches before its detail is dropped.
_DETAILS = (
    r"\b\d{1,3} ?gi?b\b|(?<=\d00)(16|32|40|80)gb$|\bhbm\d?e?\b|(?<=sxm)\d",
    # On anything but an RTX PRO, Max-Q marks a laptop chip with another count.
    r"sxm|pcie|blackwell( max.?q)?|"
    r"\b(oam|series|accelerator|workstation|server|lhr|founders|vf|ac|lc|active|with|design)\b",
)


def squeeze(text: str) -> str:
    """Drop case, punctuation and makers' names."""
    text = text.lower().replace("(r)", "").replace("(tm)", "").translate(_SEPARATORS)
    for word in _FILLER_WORDS:
        text = text.replace(word, "")
    return text


def spellings(name: str) -> Iterator[str]:
    """Yield a typed name squeezed, and then with less and less detail."""
    yield squeeze(name)
    name = name.lower().replace("_", " ")
    for detail in _DETAILS:
        name, dropped = re.subn(detail, " ", name)
        if dropped:
            yield squeeze(name)


def short_forms(squeezed: str) -> list[str]:
    """Return a squeezed product name without its product line: `4090` for `rtx4090`."""
    forms = []
    for line in _PRODUCT_LINES:
        if squeezed.startswith(line):
            squeezed = squeezed.removeprefix(line)
            forms.append(squeezed)
    return forms


def vendor_named(name: str) -> Vendor | None:
    lowered = name.lower()
    return next((vendor for word, vendor in _VENDOR_WORDS.items() if word in lowered), None)


def split_target(spec: str) -> tuple[str, str, tuple[str, ...]]:
    """Split a target into its architecture, NVIDIA's `a` or `f` suffix, and AMD's settings."""
    name, *features = spec.strip().lower().split(":")
    name = name.rpartition("amdhsa--")[2].removeprefix("nvidia").lstrip(" -_")
    nvidia = re.fullmatch(r"(?:sm|compute|cc)[ _-]?(\d\d?)\.?(\d)([af]?)|(\d\d?)\.(\d)", name)
    if nvidia:
        number = nvidia[1] + nvidia[2] if nvidia[1] else nvidia[4] + nvidia[5]
        return f"sm_{number}", nvidia[3] or "", tuple(features)
    return name, "", tuple(features)


def vendor_of_target(architecture: str) -> Vendor:
    """Say whose table would hold an architecture. Intel's names have no common prefix."""
    if architecture.startswith("sm_"):
        return "nvidia"
    return "amd" if squeeze(architecture).startswith("gfx") else "intel"
