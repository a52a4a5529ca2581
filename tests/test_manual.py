"""The manual's examples that need no GPU run as they are written, and its links lead somewhere."""

import inspect
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import launchcfg as package
from launchcfg.cli.main import COMMANDS, main
from tests.support.command_line import launchcfg
from tests.support.oracles import ROOT, missing, need_module

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def blocks(language, keep):
    return [
        pytest.param(text, id=page.stem)
        for page in PAGES
        if page != TUTORIAL
        for text in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))
        if keep(text)
    ]


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    for folder in ("examples", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


# A block that imports nothing is a fragment of the reader's own program.
@pytest.mark.parametrize("program", blocks("python", lambda text: "from launchcfg import" in text))
def test_a_python_example_runs(program):
    if "sweep(" in program:
        need_module("pyopencl")
    if ".cu" in program.replace(".cubin", ""):
        need_module("cuda.bindings")
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", program], check=True)


@pytest.mark.parametrize("transcript", blocks("console", lambda text: True))
def test_a_command_prints_what_is_shown(transcript):
    command, _, shown = transcript.partition("\n")
    assert launchcfg(*shlex.split(command)[2:]).out == shown


@pytest.mark.parametrize("script", blocks("sh", lambda text: text.startswith("launchcfg ")))
def test_shell_examples_succeed(script):
    need_module("pyopencl")
    for line in script.replace("\\\n", "").splitlines():
        _, command, file, *flags = shlex.split(line)
        if command == "sweep" and not file.endswith(".cl"):
            continue
        outcome = launchcfg(command, file, *flags)
        if outcome.status == 3:
            missing(f"what `{line}` needs")
        assert outcome.status == 0, outcome.err


def test_the_tutorial_leads_to_the_changed_line(monkeypatch):
    need_module("pyopencl")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    page = TUTORIAL.read_text(encoding="utf-8")
    _install, *steps = re.findall(r"(?ms)^```(sh|diff)\n(.*?)^```", page)
    printed = []
    for language, text in steps:
        if language == "diff":
            old, new = (line[1:] for line in text.splitlines())
            program = Path("app.py").read_text(encoding="utf-8")
            place = f"at app.py:{program.splitlines().index(old) + 1}, 2 threads to "
            Path("app.py").write_text(program.replace(old, new), encoding="utf-8")
        else:
            printed.append(subprocess.check_output(["sh", "-ec", text], text=True))
    _, advice, _, afterwards = printed
    assert all("mean brightness 0.7504" in each for each in (page, *printed))
    assert place in page
    assert place in advice
    assert "- sum_tiles: " in advice
    assert re.search(r"(?m)^brighten +20 +64 ", afterwards)


def words_of(page):
    return set(re.findall(r"[\w-]+", (ROOT / "docs" / page).read_text(encoding="utf-8")))


def test_every_public_name_and_parameter_is_listed():
    names = set(package.__all__)
    for value in map(package.__getattr__, package.__all__):
        if inspect.isfunction(value) or value is package.Tuner:
            names.update(inspect.signature(value).parameters)
    assert names - words_of("api.md") == set()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_and_flag_is_listed(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    flags = re.findall(r"(?m)^  (--?[\w-]+)", capsys.readouterr().out)
    assert {command, *flags} - words_of("cli.md") == {"-h"}


def test_the_architecture_names_files_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    names = set(re.findall(r"`([\w/]+\.(?:py|h))`", page))
    assert names
    assert [name for name in names if not any((ROOT / "launchcfg").rglob(name))] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in anchors, link
