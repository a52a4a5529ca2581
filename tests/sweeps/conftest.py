import pytest

from launchcfg import devices
from tests.support.oracles import missing, need_module


@pytest.fixture(scope="module")
def cpu():
    need_module("pyopencl")
    return next((each.address for each in devices() if each.is_cpu), None) or missing("PoCL")
