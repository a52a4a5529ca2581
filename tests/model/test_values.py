import copy
import dataclasses
import pickle

import numpy as np
import pytest

from launchcfg import InputError, Kernel, explain, launch_configuration, occupancy, suggest
from launchcfg.model.code import Image

KERNEL = Kernel(name="k", target="sm_90", registers=40, image=Image("cubin", lambda: b"code"))


def test_values_pickle_even_after_use_with_a_lambda():
    launch = suggest(KERNEL, (640, 480), shared=lambda threads: 64 * threads)
    values = [KERNEL, launch, launch.device, occupancy(KERNEL, 96), launch_configuration(KERNEL)]
    for value in [*values, explain(KERNEL, 1000)]:
        assert pickle.loads(pickle.dumps(value)) == value == copy.deepcopy(value)
        assert hash(pickle.loads(pickle.dumps(value))) == hash(value)
    assert vars(pickle.loads(pickle.dumps(launch))) == vars(launch)


def test_values_are_frozen():
    launch = suggest(KERNEL, 1000)
    for value, name in [(KERNEL, "registers"), (launch, "shared_bytes"), (launch.device, "units")]:
        with pytest.raises(AttributeError):
            setattr(value, name, 1)


def test_kernels_with_different_code_differ():
    assert dataclasses.replace(KERNEL, image=Image("cubin", b"code")) == KERNEL
    assert dataclasses.replace(KERNEL, image=Image("cubin", b"edoc")) != KERNEL


def test_a_launch_configuration_does_not_unpack():
    with pytest.raises(TypeError):
        _, _ = launch_configuration(KERNEL)


def test_kernel_fields_are_normalised():
    kernel = Kernel(registers=np.int32(64), required_threads=128, cluster=[2, 2])
    assert repr(kernel) == "Kernel(registers=64, required_threads=(128, 1, 1), cluster=(2, 2, 1))"


@pytest.mark.parametrize(
    "field",
    [{"registers": -1}, {"shared_bytes": 1.5}, {"wave_size": 0}, {"target": 90}, {"cluster": (0,)}],
)
def test_a_bad_kernel_field_is_named(field):
    with pytest.raises(InputError, match=next(iter(field))):
        Kernel(**field)


def test_a_kernel_keeps_its_lists_as_tuples():
    assert Kernel(features=["xnack-"], notes=None) == Kernel(features=("xnack-",))
    assert Kernel(features="xnack-").features == ("xnack-",)
    for bad in ({"parameters": 5}, {"features": 5}, {"wgp_mode": "no"}):
        with pytest.raises(InputError, match=next(iter(bad))):
            Kernel(**bad)
