"""The flags of `launchcfg sweep` that tune the code's parameters."""

import argparse
import contextlib
import re
from collections.abc import Iterator
from typing import Any

from launchcfg.cli import flags
from launchcfg.compilers.parameters import split_code
from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.model.formula import Formula
from launchcfg.sweeps.parameters import DEFAULT_EVALUATIONS

_CONNECT_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tuning the code with the block")
    group.add_argument(
        "--param",
        action="append",
        metavar="NAME=VALUES",
        help="a macro or template argument to tune, such as TILE=8,16,32. --per-thread, "
        "--per-block, --shared and --arg may use its name",
    )
    group.add_argument(
        "--block-macro",
        metavar="NAME",
        help="compile the source for each size, with this macro set to it. In 2-D, give a name "
        "for each side: NAME,NAME",
    )
    group.add_argument(
        "--max-registers", metavar="CAPS", help="try these register caps, such as 32,48,none"
    )
    group.add_argument(
        "--where",
        action="append",
        metavar="CONDITION",
        help="try only the combinations that meet this condition, such as 'TILE*threads<=4096'",
    )
    group.add_argument(
        "--evaluations",
        metavar="COUNT",
        help="the most configurations to try. If there are more, a search picks them "
        f"(default {DEFAULT_EVALUATIONS})",
    )
    group.add_argument(
        "--seed", metavar="NUMBER", default="0", help="the search's random seed (default 0)"
    )
    group.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="share the trials among this Dask scheduler's workers, which must have the same GPU",
    )


def sweep_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for these flags, and for the options that may be formulas in them."""
    parameters: dict[str, list[Any]] = {}
    for text in args.param or ():
        name, equals, values = map(str.strip, text.partition("="))
        if not (name and equals):
            raise InputError(f"--param is written like TILE=8,16,32, not {text!r:.60}")
        parameters.setdefault(name, []).extend(map(_value, _listed(values)))
    names = [*parameters, *(args.block_macro or "").replace(",", " ").split()]
    formulas = {
        option: formula
        for option in ("per_thread", "per_block", "shared")
        if (formula := _in_names(getattr(args, option) or "", names))
    }
    others = argparse.Namespace(**vars(args) | dict.fromkeys(formulas))
    return (
        flags.suggest_options(others)
        | formulas
        | {
            "parameters": parameters,
            "block_macro": args.block_macro or (),
            "max_registers": args.max_registers and [*map(_cap, _listed(args.max_registers))],
            "where": args.where,
            "evaluations": flags.parse_count(args.evaluations, "--evaluations"),
            "seed": flags.parse_count(args.seed, "--seed"),
        }
    )


@contextlib.contextmanager
def executor_for(args: argparse.Namespace) -> Iterator[Any]:
    if args.scheduler is None:
        yield None
        return
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise DeviceUnavailableError(
            "--scheduler needs Dask: install launchcfg's [dask] extra, or run "
            "`pip install distributed`"
        ) from None
    try:
        get_address_host_port(args.scheduler)  # A client would wait, and then fail as it closes.
        client = Client(args.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, NotImplementedError) as error:
        raise InputError(
            f"--scheduler takes HOST:PORT, not {args.scheduler!r:.60}: {error}"
        ) from None
    except OSError as error:
        raise DeviceUnavailableError(f"the Dask scheduler does not answer: {error}") from None
    with client:
        yield client


def _listed(text: str) -> list[str]:
    return [*filter(None, map(str.strip, split_code(text)))]


def _value(text: str) -> Any:
    """A number where it is one, so that formulas can use it. All else is code: `float4`, `0.5f`."""
    if text in ("true", "false"):
        return text == "true"
    if re.fullmatch(r"[-+]?(0|[1-9]\d{0,18}|0[xX][\da-fA-F]{1,16}|\d{0,18}\.\d{1,18})", text):
        return float(text) if "." in text else int(text, 0)
    # As in every other option. To a compiler, 2^4 would be 6.
    if power := re.fullmatch(r"(\d{1,18})\s*(?:\^|\*\*)\s*(\d{1,2})", text):
        return int(power[1]) ** int(power[2])
    return text


def _cap(text: str) -> int | None:
    return None if text.lower() == "none" else Formula(text, "--max-registers").whole_value()


def _in_names(text: str, names: list[str]) -> str | None:
    """If it uses any of the names: the same formulas with commas between the axes, not `x`."""
    words = [*sorted(map(re.escape, names), key=len, reverse=True), "threads", "max", "x"]
    pattern = re.compile("|".join(words))
    if set(pattern.findall(text)).isdisjoint(names):
        return None
    return pattern.sub(lambda word: "," if word[0] == "x" and "x" not in names else word[0], text)
