"""What each adapter, one module for one framework, provides."""

from collections.abc import Hashable
from typing import Any, Protocol

from launchcfg.frameworks.origin import Adapted
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError


class Adapter(Protocol):
    """Some also have their own `change_probe` or `for_arguments`, which `adapting` describes."""

    def identity(self, given: Any) -> Hashable:
        """A cheap key, equal for objects that stand for one loaded function while `given` lives.

        Raises `InputError` for an object of the framework that is no compiled kernel.
        """

    def adapt(self, given: Any, asked: Device | None) -> Adapted:
        """`asked` is the device that the caller named, for an object that has several."""


def not_ready(what: str, line: str) -> InputError:
    return InputError(f"{what}. Run this first:\n    {line}")


def class_names(given: Any) -> set[str]:
    """Its class and those above it, so that no framework is imported to test an instance."""
    return {each.__name__ for each in type(given).__mro__}


def packages_of(given: Any) -> list[str]:
    """The top-level package of its class, and of each class above it."""
    return [str(each.__module__).partition(".")[0] for each in type(given).__mro__]
