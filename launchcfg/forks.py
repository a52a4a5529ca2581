"""Lets a child process go on, if it was forked while another thread was in a first call.

A first call imports much of the package. The thread that held those imports' locks does not exist
in the child, so Python would wait for it for ever.
"""

import os
import sys
from _thread import get_ident


def _abandon_unfinished_imports() -> None:
    """Forget each such lock with its half-made module, so that the import starts again."""
    # There is no public way to the locks. If a Python lacks this one, nothing is changed.
    locks = getattr(sys.modules.get("_frozen_importlib"), "_module_locks", {})
    for name, reference in list(locks.items()):
        if getattr(reference(), "owner", None) == get_ident():
            continue
        locks.pop(name, None)
        if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
            # A new package would lack the attributes that importing its modules gave the old one.
            for each in [each for each in sys.modules if f"{each}.".startswith(f"{name}.")]:
                del sys.modules[each]


def guard_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_abandon_unfinished_imports)
