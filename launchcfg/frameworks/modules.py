"""Objects that hold a module of code, which `load` reads like any file."""

from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType
from typing import Any

from launchcfg.model.errors import InputError


def is_module(given: Any) -> bool:
    return isinstance(given, ModuleType) or _is_object_code(given)


def code_of(given: Any) -> Any:
    """The path or bytes of an extension module or a cuda.core `ObjectCode`; else `given` itself."""
    if _is_object_code(given):
        return given.code
    if not isinstance(given, ModuleType):
        return given
    path = vars(given).get("__file__")
    if path is None or not path.endswith(tuple(EXTENSION_SUFFIXES)):
        raise InputError(
            f"the module {given.__name__} is no compiled extension, so it holds no kernels: pass "
            "the extension that it imports, such as its `_C`, or the package's folder"
        )
    return path


def _is_object_code(given: Any) -> bool:
    kind = type(given)
    return kind.__name__ == "ObjectCode" and kind.__module__.startswith("cuda.core")
