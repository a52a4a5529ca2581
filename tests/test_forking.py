"""A child that is forked while another thread is in its first call."""

import os
import subprocess
import sys

import pytest

from tests.support.fixtures import EXAMPLES

# The thread stops on entering the named module or function, and the main thread then forks.
PROGRAM = """
import os, signal, sys, threading, launchcfg

path, place = sys.argv[1:]
arrived, may_go_on = threading.Event(), threading.Event()

def answer():
    return launchcfg.suggest(launchcfg.load(path), 1 << 20)

def stop_at_place(frame, event, argument):
    code = frame.f_code
    if place == (frame.f_globals["__name__"] if code.co_name == "<module>" else code.co_qualname):
        arrived.set()
        may_go_on.wait()

def first_call():
    sys.settrace(stop_at_place)
    print(*answer())

thread = threading.Thread(target=first_call)
thread.start()
assert arrived.wait(100)
if os.fork() == 0:
    signal.alarm(60)
    print(*answer(), flush=True)
    os._exit(0)
status = os.wait()[1]
may_go_on.set()
sys.exit(status)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows does not fork")
@pytest.mark.parametrize("place", ["launchcfg.model.kernel", "tomllib._re", "Elf.sections"])
def test_the_child_gets_the_same_answer(place):
    command = [sys.executable, "-Wignore", "-c", PROGRAM, EXAMPLES / "vcopy.cubin", place]
    child, parent = subprocess.check_output(command, text=True).splitlines()
    assert child == parent
