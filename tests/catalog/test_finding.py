import pickle

import pytest

from launchcfg import InputError, get_device, known_devices
from launchcfg.catalog.finding import device_for_target
from tests.support.architectures import known_architectures


@pytest.mark.parametrize(
    ("spec", "name", "target", "units"),
    [
        ("h100", "H100 SXM", "sm_90", 132),
        ("NVIDIA H100 80GB HBM3", "H100 SXM", "sm_90", 132),
        ("H100-SXM5-80GB", "H100 SXM", "sm_90", 132),
        ("h100_pcie_80gb", "H100 PCIe", "sm_90", 114),
        ("NVIDIA GH200 480GB", "GH200", "sm_90", 132),
        ("a100-80gb", "A100", "sm_80", 108),
        ("a10080gb", "A100", "sm_80", 108),
        ("NVIDIA A100-SXM4-40GB", "A100", "sm_80", 108),
        ("Tesla V100-PCIE-16GB", "V100", "sm_70", 80),
        ("NVIDIA GeForce RTX 4090", "RTX 4090", "sm_89", 128),
        ("NVIDIA\xae GeForce RTX\u2122\xa04090\n", "RTX 4090", "sm_89", 128),
        ("rtx4090", "RTX 4090", "sm_89", 128),
        ("4090", "RTX 4090", "sm_89", 128),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "RTX 4090 Laptop", "sm_89", 76),
        ("RTX 3080 10GB", "RTX 3080", "sm_86", 68),
        ("RTX 3080 12 GB", "RTX 3080 12GB", "sm_86", 70),
        ("NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada", "sm_89", 142),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "RTX PRO 6000", "sm_120", 188),
        ("a6000", "RTX A6000", "sm_86", 84),
        ("A40", "A40", "sm_86", 84),
        ("Intel A40", "Arc Pro A40", "xe-hpg", 8),
        ("orin nano", "Jetson Orin Nano", "sm_87", 8),
        ("AMD Instinct MI300X", "MI300X", "gfx942", 304),
        ("AMD Instinct MI300X VF", "MI300X", "gfx942", 304),
        ("mi-250x", "MI250X", "gfx90a", 110),
        ("AMD Radeon RX 7900 XTX", "RX 7900 XTX", "gfx1100", 96),
        ("7900xt", "RX 7900 XT", "gfx1100", 84),
        ("w7900", "Pro W7900", "gfx1100", 96),
        ("r9700", "AI PRO R9700", "gfx1201", 64),
        ("Radeon VII", "Radeon VII", "gfx906", 60),
        ("AMD Radeon 780M Graphics", "Radeon 780M", "gfx1103", 12),
        ("Intel(R) UHD Graphics 630", "UHD 630", "gen9", 3),
        ("Intel(R) Arc(TM) B580 Graphics", "Arc B580", "xe2-hpg", 20),
        ("a770 16gb", "Arc A770", "xe-hpg", 32),
        ("Intel(R) Data Center GPU Max 1100", "Max 1100", "xe-hpc", 56),
    ],
)
def test_products(spec, name, target, units):
    device = get_device(spec)
    assert (device.name, device.target, device.units) == (name, target, units)
    assert not device.units_assumed


@pytest.mark.parametrize(
    ("spec", "target", "units"),
    [
        *[(each, "sm_90", 132) for each in ("sm_90", "sm90", "SM-90", "sm_90a", "9.0", "cc 9.0")],
        ("compute_100f", "sm_100", 148),
        ("12.1", "sm_121", 48),
        ("GFX90A", "gfx90a", 110),
        ("gfx 1100", "gfx1100", 96),
        ("AMD gfx942", "gfx942", 304),
        ("NVIDIA sm_80", "sm_80", 108),
        ("amdgcn-amd-amdhsa--gfx906", "gfx906", 60),
        ("gfx11-generic", "gfx11-generic", 32),
        ("dg2", "xe-hpg", 32),
        ("Intel Xe HPG", "xe-hpg", 32),
        ("pvc", "xe-hpc", 56),
    ],
)
def test_architectures(spec, target, units):
    device = get_device(spec)
    assert (device.target, device.units, device.units_assumed) == (target, units, True)
    assert device_for_target(spec) == device


def test_every_device_is_found_by_its_own_name_and_pickles():
    for device in known_devices() + known_architectures():
        assert get_device(device.name) == device == pickle.loads(pickle.dumps(device))
        assert hash(device) == hash(get_device(device.name.upper()))


def test_target_settings():
    assert get_device("gfx90a:xnack-:sramecc+").features == ("sramecc+", "xnack-")
    assert get_device("MI250X:xnack+").features == ("xnack+",)


def test_a_unit_count_makes_an_architecture_a_real_device():
    device = get_device("gfx942", units=38)
    assert (device.name, device.units, device.units_assumed) == ("gfx942", 38, False)
    assert get_device("MI300X", units=38).name == "MI300X"
    assert get_device("MI300X").units == 304


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mi300", "nearest: MI300X, MI300A"),
        ("RTX 4091", "nearest: RTX 4090"),
        ("gfx1104", "nearest: .*gfx1103"),
        ("sm_35", "unknown device 'sm_35'"),
        ("AMD RTX 4090", "nearest: RTX 4090"),
        ("RTX 3080 Max-Q", "unknown device"),
        ("NVIDIA A30 MIG 7g.40gb", "add --units"),
        ("6000", "ambiguous: say Quadro RTX 6000 or RTX PRO 6000"),
        ("", "unknown device ''"),
        ("nvidia", "unknown device 'nvidia'"),
        ("units", "unknown device"),
        ("x" * 10**6, "no name is that long"),
        ("gfx90a:xnack", "unknown setting 'xnack'"),
        ("gfx90a:xnack+:xnack-", "contradict"),
        ("h100:xnack-", "no target settings"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_names(spec, message):
    with pytest.raises(InputError, match=message):
        get_device(spec)


@pytest.mark.parametrize("units", [0, -1, 1.5, "8", True])
def test_bad_unit_counts(units):
    with pytest.raises(InputError, match="units must be"):
        get_device("h100", units=units)


def test_an_unknown_target_is_never_guessed():
    with pytest.raises(InputError, match="unknown architecture 'sm_130'"):
        device_for_target("sm_130")
