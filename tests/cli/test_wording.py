"""Text for people has the device's own words, and every command's help has an example."""

import re
import shlex

import pytest

from launchcfg import explain, load, occupancy
from launchcfg.cli.main import COMMANDS, _parser, main
from tests.support.command_line import launchcfg
from tests.support.oracles import ROOT

EXAMPLES = ROOT / "examples"
OUR_WORDS = re.compile(r"\b(waves?|units?|classic)\b")
VENDORS = pytest.mark.parametrize(
    ("file", "wave", "unit"),
    [
        ("vcopy.cubin", "warp", "SM"),
        ("vcopy.hsaco", "wavefront", "CU"),
        ("vcopy.zebin", "sub-group", "Xe-core"),
    ],
)


@VENDORS
@pytest.mark.parametrize("words", ["inspect", "occupancy", "report", "suggest --explain -n 1e5"])
def test_a_command_has_the_vendors_words(words, file, wave, unit):
    text = launchcfg(*words.split(), EXAMPLES / file).out
    assert f"{wave}s" in text
    assert f"{unit}s" in text
    assert not OUR_WORDS.findall(text)


@VENDORS
def test_a_notebook_has_the_vendors_words_and_json_has_ours(file, wave, unit):
    kernel = load(EXAMPLES / file)
    for value in occupancy(kernel, 256), explain(kernel, 10**6):
        assert f"{wave}s per {unit}" in value._repr_html_()
        assert not OUR_WORDS.findall(value._repr_html_())
    [row] = launchcfg("occupancy", EXAMPLES / file, "-t", "256", "--json").document["occupancy"]
    assert "waves" in row["limits"]


def test_a_sweep_has_the_vendors_words(tmp_path):
    result, page = EXAMPLES / "results" / "vcopy.json", tmp_path / "page.html"
    launchcfg("report", result, "-o", page)
    for text in launchcfg("report", result).out, page.read_text(encoding="utf-8"):
        assert "warps" in text
        assert "occupancy rule" in text
        assert not OUR_WORDS.findall(text)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_that_the_command_takes(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    examples = re.findall(r"(?m)^  launchcfg (.*)", capsys.readouterr().out)
    assert examples
    for words in map(shlex.split, examples):
        assert words[0] == command
        _parser(words).parse_args(words)
