"""Binding arguments with no device."""

import dataclasses

from launchcfg import Launch, get_device
from launchcfg.arguments.binding import Binder
from launchcfg.arguments.parameter_types import parameter_types_of
from launchcfg.arguments.syntax import launch_variables


def binder_for(kernel, given, folder, symbols=None):
    return Binder(given, symbols, parameter_types_of(kernel, None), str(folder))


def bound_by(binder, kernel, runtime="cuda"):
    """At n = 20x10, with 3x5 blocks of 8x2 threads."""
    device = dataclasses.replace(get_device("h100"), address=f"{runtime}:0")
    launch = Launch((8, 2), (3, 5), 0, False, device)
    return binder.bind(kernel, launch, launch_variables((20, 10), launch))
