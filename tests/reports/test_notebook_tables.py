import dataclasses
from xml.etree import ElementTree

from launchcfg import Kernel, Parameter, PortableKernel, Sweep, explain, load, occupancy
from tests.support.made_up_sweeps import KERNEL, made_up
from tests.support.oracles import ROOT


def rows(value):
    root = ElementTree.fromstring(value._repr_html_())
    assert "tex2jax_ignore" in root.get("class")
    assert {each.tag for each in root.iter()} <= {
        *("div", "table", "thead", "tbody", "tr", "th", "td", "ul", "li", "b")
    }
    return [[cell.text or "" for cell in row] for row in root.iter("tr")]


def test_a_kernel_shows_its_resources_and_a_portable_one_each_build():
    assert ["resources", "40 registers, 4 KiB shared"] in rows(KERNEL)
    assert rows(Kernel()) == [["kernel", "unnamed"], ["resources", "unknown"]]
    portable = load(ROOT / "examples" / "vcopy.fatbin")
    assert {row[0] for row in rows(portable)} >= set(portable.targets)


def test_occupancy_shows_what_each_resource_allows():
    shown = rows(occupancy(Kernel(registers=64), 256, device="h100"))
    assert ["registers", "4", "limits"] in shown
    assert ["warps", "8", ""] in shown
    assert ["shared", "-", "unknown: taken not to limit"] in shown


def test_an_explanation_shows_its_choice_and_the_candidates():
    explained = explain(KERNEL, 100_000)
    shown = rows(explained)
    assert shown[0] == ["threads", str(explained.threads)]
    assert [str(explained.threads), str(explained.blocks), "1.00x"] in [row[:3] for row in shown]


def test_a_sweep_shows_every_trial():
    shown = [row[:4] for row in rows(Sweep(made_up()))]
    assert ["best", "256", "4096", "10.00"] in shown
    assert ["differs", "640", "1639", "-"] in shown


def test_a_name_stays_text():
    name = "<script>$a$ & \x1b[2J"
    kernel = dataclasses.replace(KERNEL, name=name, parameters=(Parameter(name=name),))
    values = (
        kernel,
        PortableKernel(name, (kernel,)),
        explain(kernel, 9),
        Sweep(made_up(kernel=kernel)),
    )
    for value in values:
        title = dict(row for row in rows(value) if len(row) == 2)["kernel"]
        assert title.startswith("<script>$a$ & \\x1b[2J")
