import os
import re

import pytest

from launchcfg import InputError, Kernel, get_device, known_devices, occupancy
from tests.support.oracles import ROOT

ONE = 'name = "Lab card"\ntarget = "gfx942"\nunits = 80\n'
NEW = '[architectures.gfx999]\nlike = "gfx942"\n'

# The samples of format version 1 are the manual's own.
SHORT, FULL = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/devices.md").read_text(), re.DOTALL)


@pytest.fixture
def write(tmp_path):
    def write(text, name="devices.toml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_one_device_however_it_was_saved(write, encoding, line_end):
    device = get_device(write(f"# caf\xe9\n{SHORT}".replace("\n", line_end), encoding=encoding))
    assert (device.name, device.vendor, device.target) == ("MI300X CPX", "amd", "gfx942")
    assert (device.units, device.units_assumed) == (38, False)
    assert device.architecture == get_device("MI300X").architecture


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_name_keeps_its_accents(write, encoding):
    name = "Carte g\xe9n\xe9rale"
    assert get_device(write(ONE.replace("Lab card", name), encoding=encoding)).name == name


def test_listed_files_add_products_and_architectures(write, monkeypatch):
    monkeypatch.setenv("LAUNCHCFG_DEVICES", f"{write(ONE, 'a.toml')}{os.pathsep}{write(FULL)}")
    assert get_device("lab-card").units == 80
    assert get_device("proto") == get_device("Prototype 1")
    assert {"Lab card", "Prototype 1", "H100 SXM"} <= {each.name for each in known_devices()}
    found = occupancy(Kernel(target="gfx960", shared_bytes=65536), 256)
    assert (found.blocks, found.units, found.device.units_assumed) == (3, 200, True)


def test_later_files_replace_earlier_and_shipped_rows(write, monkeypatch):
    first = write('name = "H100 SXM"\ntarget = "sm_90"\nunits = 1', "a.toml")
    second = write('name = "h100 sxm"\ntarget = "sm_90"\nunits = 2', "b.toml")
    monkeypatch.setenv("LAUNCHCFG_DEVICES", f"{first}{os.pathsep}{second}{os.pathsep}")
    assert get_device("H100 SXM").units == get_device("h100").units == 2
    assert [each.units for each in known_devices() if each.name.lower() == "h100 sxm"] == [2]


def test_a_shipped_constant_can_be_changed(write, monkeypatch):
    kernel = Kernel(shared_bytes=65536)
    assert occupancy(kernel, 256, device="Arc A770").blocks == 1
    changed = write('[architectures.xe-hpg]\nlike = "xe-hpg"\nshared_pool_bytes = 131072')
    monkeypatch.setenv("LAUNCHCFG_DEVICES", str(changed))
    assert occupancy(kernel, 256, device="Arc A770").blocks == 2
    assert occupancy(kernel, 256, device="dg2").blocks == 2


def test_an_edited_file_is_read_again(write):
    assert get_device(write(ONE)).units == 80
    assert get_device(write(ONE.replace("80", "81"))).units == 81
    assert get_device(write(ONE), units=5).units == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "describes no device"),
        ("name = Lab", "not valid TOML.*line 1"),
        ("\x7fELF\0\0", "not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a" + ".a" * 100_000 + " = 1", "nested too deeply"),
        ("[a" + " . 'b'.\"c\"" * 20_000 + "]", "nested too deeply"),
        ("#" * 300_000, "300000 bytes; the limit is"),
        ("version = 2\n" + ONE, "version is 2"),
        (ONE.replace("units", "unit"), "unknown key 'unit': did you mean units"),
        (ONE.replace("units = 80", ""), "units in the product 'Lab card' is missing"),
        (ONE.replace('name = "Lab card"', ""), "name is missing"),
        (ONE.replace("80", "0"), "whole number from 1"),
        (ONE.replace("80", '"80"'), "whole number from 1.*not '80'"),
        (ONE.replace("80", "true"), "whole number from 1"),
        (ONE.replace('"gfx942"', "90"), "target.*must be text"),
        (ONE.replace("gfx942", "gfx999"), "unknown architecture 'gfx999'"),
        (ONE.replace("Lab card", "AMD"), "cannot be a name"),
        (ONE.replace("Lab card", "\\u001b[2J"), "cannot be a name"),
        (ONE + 'aliases = "lab"', "must be a list"),
        (ONE + '[products.lab-card]\ntarget = "sm_90"\nunits = 1', "names both"),
        (ONE + '[products.other]\ntarget = "sm_90"\nunits = 1', "describes 2 devices"),
        ('[[products]]\nname = "x"', "needs a table of its own"),
        ("[device]\n" + ONE, "unknown key 'device'"),
        ("[architectures.gfx999]\nsimds = 4", "like in the architecture 'gfx999' is missing"),
        ('[architectures.gfx999]\nlike = "gfx999"', "unknown architecture"),
        ('[architectures.gfx999]\nlike = "sm_90"', "another vendor's"),
        (NEW + "max_wave = 4", "did you mean max_waves"),
        (NEW + "simds = 0", "simds.*from 1"),
        (NEW + "paired_units = 1", "true or false"),
        (NEW + "max_block = [1, 2]", "must have 3 numbers"),
        (NEW + "wave_size = 32", "not in wave_sizes"),
        (NEW + "max_threads = 1000000", "at most 8192"),
        (NEW + "max_shared_bytes = 100000", "100000 bytes.*pool of 65536"),
        ('[architectures.xe9]\nlike = "ptl"\nregister_steps = [[256, 4], [128, 8]]', "rising"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_mistakes_name_the_file_and_the_cause(write, text, message):
    path = write(text)
    with pytest.raises(InputError, match=message) as raised:
        get_device(path)
    assert str(path) in str(raised.value)


def test_missing_files_and_folders(tmp_path, monkeypatch):
    (tmp_path / "folder.toml").mkdir()
    with pytest.raises(InputError, match="not a file"):
        get_device(tmp_path / "folder.toml")
    monkeypatch.setenv("LAUNCHCFG_DEVICES", str(tmp_path / "gone.toml"))
    with pytest.raises(InputError, match=r"gone.toml: No such file.*listed in LAUNCHCFG_DEVICES"):
        get_device("h100")
