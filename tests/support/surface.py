"""What programs can depend on, as a set of lines: names, parameters, flags and JSON fields.

At a release, `python -m tests.support.surface > tests/released/surface-COMMIT.txt` records it.
"""

import argparse
import inspect
import os
import tempfile
import warnings

import launchcfg
from launchcfg.cli.main import COMMANDS, _parser
from tests.support.command_line import launchcfg as run
from tests.support.oracles import ROOT

SWEEP_SAMPLE = ROOT / "tests" / "released" / "sweep-v1.json"
STORE_SAMPLE = ROOT / "tests" / "released" / "store-v1"

# docs/api.md calls these private.
_PRIVATE_FIELDS = {"image", "sources", "architecture"}
_PROTOCOLS = {"__iter__", "__getitem__", "_repr_html_"}

_CUBIN, _HSACO = ROOT / "examples" / "vcopy.cubin", ROOT / "tests/fixtures/amd/gfx90a-v6.hsaco"
_OLD_HSACO = ROOT / "examples" / "vcopy.hsaco"
_JSON_COMMANDS = [
    ["devices", "--known"],
    ["inspect", _HSACO],
    ["inspect", _CUBIN, "-d", "h100"],
    ["occupancy", _CUBIN, "-d", "h100"],
    ["suggest", _CUBIN, "-n", "1000", "-d", "h100", "--explain"],
    ["check", _HSACO, "--min-occupancy", "30%", "--no-scratch", "--baseline", _OLD_HSACO],
    ["report", _CUBIN, "-d", "h100"],
    ["report", SWEEP_SAMPLE],
    ["cache", "list"],
    ["cache", "path"],
]


def python_lines():
    explanation = launchcfg.explain(_CUBIN, 1000, device="h100")
    swept = launchcfg.Sweep.load(SWEEP_SAMPLE)
    # Values that have no public name, and are reached through those that do.
    reached = {
        "Explanation.candidates[]": explanation.candidates[0],
        "Explanation.candidates[].estimate": explanation.candidates[0].estimate,
        "Sweep.trials[]": swept.trials[0],
        "Sweep.copies": swept.copies,
        "Sweep.roofline": swept.roofline,
    }
    for name in launchcfg.__all__:
        value = getattr(launchcfg, name)
        yield f"name {name}"
        if not inspect.isclass(value):
            yield from _parameters(name, value)
        elif issubclass(value, Exception):
            yield from (f"class {name} is {base.__name__}" for base in value.__mro__[1:-2])
        else:
            yield from _members(name, value)
            if name in ("Kernel", "Parameter", "PortableKernel", "Tuner", "Launch"):
                yield from _parameters(name, value)
    for name, value in reached.items():
        yield from _members(name, type(value))


def flag_lines():
    for command in COMMANDS:
        (commands,) = _parser([command])._subparsers._group_actions
        for place, action in enumerate(commands.choices[command]._actions):
            takes = "" if action.nargs == 0 else " VALUE"
            repeats = " ..." if isinstance(action, argparse._AppendAction) else ""
            for word in action.option_strings or [f"<word {place}>"]:
                yield f"flag {command} {word}{takes}{repeats}"
                yield from (f"flag {command} {word} {choice}" for choice in action.choices or ())
                if not action.required:
                    yield f"flag {command} {word} is optional"


def json_lines():
    for words in _JSON_COMMANDS:
        yield from paths(f"json {words[0]} ", run(*words, "--json").document)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "sweep.json")
        launchcfg.Sweep.load(SWEEP_SAMPLE).save(path)
        yield from paths("json sweep ", run("report", path, "--json").document["results"][0])


def _members(name, kind):
    fields = getattr(kind, "__dataclass_fields__", ())
    for member in {*dir(kind), *fields, *inspect.get_annotations(kind)} - _PRIVATE_FIELDS:
        if not member.startswith("_") or member in _PROTOCOLS:
            yield f"name {name}.{member}"
            if inspect.isroutine(method := getattr(kind, member, None)) and member in vars(kind):
                yield from _parameters(f"{name}.{member}", method)


def _parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name not in _PRIVATE_FIELDS:
            where = "" if each.kind is each.KEYWORD_ONLY else f" at {place}"
            default = "" if each.default is each.empty else f" = {each.default!r}"
            yield f"parameter {name}({each.name}){where}{default}"


def paths(start, value):
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{start}.{key}"
            yield from paths(f"{start}.{key}", member)
    elif isinstance(value, list):
        for member in value:
            yield from paths(f"{start}[]", member)


if __name__ == "__main__":
    os.environ["LAUNCHCFG_CACHE_DIR"] = str(STORE_SAMPLE)
    warnings.simplefilter("ignore")
    print(*sorted({*python_lines(), *flag_lines(), *json_lines()}), sep="\n")
