"""The environment variables that `suggest` reads at every call."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from launchcfg.catalog.finding import FILES_VARIABLE
from launchcfg.model.errors import InputError
from launchcfg.model.integers import is_sequence


def _reader(name: str) -> Callable[[], object]:
    """`os.environ.get` takes as long as a whole repeated `suggest`, so read the dict under it.

    That dict is private, and is missing where a test has put a plain one in `os.environ`'s place.
    """
    environment: Any = os.environ
    if hasattr(environment, "_data"):
        return partial(environment._data.get, environment.encodekey(name))
    return lambda: _encode(os.environ.get(name, ""))


_encode: Callable[[str], object] = getattr(os.environ, "encodevalue", str)

SWITCHED_ON = frozenset(map(_encode, ("1", "true", "True", "TRUE", "yes", "on")))
tuned_setting = _reader("LAUNCHCFG_TUNED")
chosen_folder = _reader("LAUNCHCFG_CACHE_DIR")
chosen_tables = _reader(FILES_VARIABLE)


def wants_tuned(tuned: Any) -> bool:
    if tuned is None:
        return tuned_setting() in SWITCHED_ON
    if is_sequence(tuned) or tuned not in (True, False):
        raise InputError(f"tuned must be True or False, not {tuned!r:.60}")
    return bool(tuned)
