"""Each vendor's own words for a wave and a unit.

Code and JSON have one vocabulary. Text for people has the device's, since to an NVIDIA user a
"wave" is a round of blocks.
"""

import re
from typing import NamedTuple

from launchcfg.model.device import Device, Vendor


class Words(NamedTuple):
    wave: str
    unit: str

    def reword(self, name: str) -> str:
        """One of our own names, such as a limiter or a cost term, and never a user's text."""
        return re.sub(r"\b(wave|unit)", lambda word: getattr(self, word[0]), name.replace("_", " "))


VENDOR_WORDS: dict[Vendor, Words] = {
    "nvidia": Words("warp", "SM"),
    "amd": Words("wavefront", "CU"),
    "intel": Words("sub-group", "Xe-core"),
    "other": Words("sub-group", "compute unit"),
}


def words_of(device: Device) -> Words:
    # Outside the tables, the count is what OpenCL calls compute units, which on Intel are EUs.
    if device.is_cpu or (device.target is None and device.vendor == "intel"):
        return VENDOR_WORDS["other"]
    return VENDOR_WORDS[device.vendor]
