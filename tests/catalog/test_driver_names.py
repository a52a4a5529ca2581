"""Names as drivers, frameworks and system tools print them."""

from pathlib import Path

import pytest

from launchcfg import InputError, Kernel, get_device, suggest

# Each line has a name, and the PCI IDs that it is given to.
DRIVER_LIST = Path(__file__).with_name("nvidia-driver-595.txt").read_text().splitlines()
NVIDIA_NAMES = dict(line.split(" | ") for line in DRIVER_LIST if not line.startswith("#"))
# NVIDIA numbers its chips in ranges, which makes the IDs a check on the tables' targets.
FIRST_PCI_IDS = {
    0x1E00: "sm_75", 0x2080: "sm_80", 0x2180: "sm_75", 0x2200: "sm_86", 0x2300: "sm_90",
    0x2400: "sm_86", 0x2680: "sm_89", 0x2900: "sm_100", 0x2B80: "sm_120", 0x2E00: "sm_121",
    0x2F00: "sm_120", 0x3180: "sm_103",
}  # fmt: skip
WITH_NO_KNOWN_COUNT = (
    "Matrox D-Series D2450",
    "Matrox D-Series D2480",
    "NVIDIA DGX Display",
    "NVIDIA PG506-232",
    "NVIDIA AX800",
    "NVIDIA DRIVE P2021",
)


def test_every_name_in_nvidias_open_driver_resolves_to_its_chips_architecture():
    assert len(NVIDIA_NAMES) == 222
    for name in NVIDIA_NAMES.keys() - WITH_NO_KNOWN_COUNT:
        device = get_device(name)
        for pci_id in NVIDIA_NAMES[name].split():
            first = max(each for each in FIRST_PCI_IDS if each <= int(pci_id, 16))
            assert device.target == FIRST_PCI_IDS[first], name
        assert ("Laptop" in device.name) == ("Laptop" in name or "Embedded" in name), name


@pytest.mark.parametrize("name", [*WITH_NO_KNOWN_COUNT, "AMD Radeon Graphics", "Intel(R) Graphics"])
def test_the_rest_are_refused_with_the_options_that_serve(name):
    with pytest.raises(InputError, match=r"name its architecture.*--units"):
        get_device(name)


@pytest.mark.parametrize(
    ("spec", "name", "units"),
    [
        ("AMD Instinct MI210 (gfx90a:sramecc+:xnack-)", "MI210", 104),
        ("AMD Instinct MI308X", "MI308X", 80),
        ("AMD Radeon RX 7900 XTX (RADV NAVI31)", "RX 7900 XTX", 96),
        ("AMD Radeon RX 7700S", "RX 7700S", 32),
        ("AMD Radeon RX 9060 XT LP", "RX 9060 XT", 32),
        ("Intel(R) Arc(TM) A310 LP Graphics [0x56a6]", "Arc A310", 6),
        ("Intel(R) Graphics [0xe20b]", "Arc B580", 20),
        ("Intel(R) Iris(R) Xe MAX Graphics [0x4905]", "Iris Xe MAX", 6),
        ("Intel(R) Arc(TM) Pro A40/A50 Graphics", "Arc Pro A40", 8),
        ("Intel(R) Arc(TM) 140V GPU (16GB)", "Arc 140V", 8),
        ("NVIDIA Tegra X2 (nvgpu)", "Jetson TX2", 2),
        ("GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-5d5ba0d6-d33d-2b2c)", "A100", 108),
        ('Device 0: "NVIDIA GeForce RTX 4090"', "RTX 4090", 128),
        ("NVIDIA Corporation GA102 [GeForce RTX 3090] (rev a1)", "RTX 3090", 82),
        ("NVIDIA GeForce GTX 1650 with Max-Q Design/PCIe/SSE2", "GTX 1650 Max-Q", 16),
        ("NVIDIA A10-24Q", "A10", 72),
        ("GRID V100DX-16Q", "V100", 80),
        ("NVIDIA H100-80C", "H100 PCIe", 114),
        ("NVIDIA H100XM-80C", "H100 SXM", 132),
        ("NVIDIA A100-SXM4-40GB MIG 3g.20gb", "A100 MIG 3g.20gb", 42),
        ("NVIDIA A100 80GB PCIe MIG 1c.3g.40gb", "A100 MIG 1c.3g.40gb", 14),
        ("NVIDIA A30 MIG 2g.12gb+me", "A30 MIG 2g.12gb+me", 28),
        ("GRID A100-2-10C", "A100 MIG 2-10C", 28),
    ],
)
def test_decorated_names(spec, name, units):
    device = get_device(spec)
    assert (device.name, device.units, device.units_assumed) == (name, units, False)


def test_a_target_in_brackets_gives_the_settings_and_overrules_the_name():
    assert get_device("AMD Instinct MI210 (gfx90a:sramecc+:xnack-)").features == (
        "sramecc+",
        "xnack-",
    )
    assert get_device("AMD Radeon Graphics (gfx1103)") == get_device("gfx1103")
    assert get_device("AMD Radeon Vega 8 Graphics (gfx902)") == get_device("gfx902")


def test_a_mig_slice_of_unknown_size_needs_its_count():
    name = "NVIDIA H100 80GB HBM3 MIG 1g.10gb"
    with pytest.raises(InputError, match="add --units"):
        get_device(name)
    assert (get_device(name, units=16).target, get_device(name, units=16).units) == ("sm_90", 16)


@pytest.mark.parametrize(
    ("spec", "target"),
    [
        ("Orin", "sm_87"),
        ("Orin (nvgpu)", "sm_87"),
        ("Xavier", "sm_72"),
        ("NVIDIA Tegra X1", "sm_53"),
        ("NVIDIA Thor", "sm_110"),
        ("NVIDIA GeForce RTX 3050", "sm_86"),
        ("AMD Instinct MI250X/MI250", "gfx90a"),
        ("AMD Instinct MI250X / MI250 (gfx90a:sramecc+:xnack-)", "gfx90a"),
        ("Intel(R) Iris(R) Xe Graphics [0x9a49]", "xe-lp"),
    ],
)
def test_a_name_that_several_products_share_gives_no_cooperative_grid(spec, target):
    kernel, options = Kernel(registers=16), {"grid_stride": True, "cooperative": True}
    assert (get_device(spec).target, get_device(spec).units_assumed) == (target, True)
    with pytest.raises(InputError, match="--units"):
        suggest(kernel, 10**7, device=spec, **options)
    assert suggest(kernel, 10**7, device=get_device(spec, units=2), **options).blocks


def test_a_users_own_name_is_taken_whole(tmp_path, monkeypatch):
    file = tmp_path / "devices.toml"
    file.write_text('name = "H100 1g.10gb"\ntarget = "sm_90"\nunits = 16\naliases = ["Orin"]')
    monkeypatch.setenv("LAUNCHCFG_DEVICES", str(file))
    assert get_device("h100 1g.10gb").units == get_device("Orin (nvgpu)").units == 16
