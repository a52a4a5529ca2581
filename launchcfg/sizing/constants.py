"""The cost model's constants, from `occupancy_tables/cost.toml`, which explains each."""

from functools import cache
from typing import Any, NamedTuple

from launchcfg.catalog.tables import parse_toml, table_text
from launchcfg.model.device import Device


class Constants(NamedTuple):
    """A device's speeds."""

    launch_ns: float
    dispatch_ns: float
    ramp_ns: float
    wake_ns: float
    atomic_ns: float
    retry_ns: float
    slot_ns: float
    line_ns: float
    clash_ns: float
    store_line_ns: float
    load_sector_ns: float
    byte_ns: float
    cached: float
    cache_bytes: float
    reuse_bytes: float
    refetch_ns: float
    scratch_ns: float
    reread_ns: float
    turnover_ns: float
    dependent_ns: float
    hit_ns: float
    wait_ns: float
    miss_ns: float
    miss_straggle: float
    barrier_ns: float
    last_round: float
    lockstep: float
    drift: float
    drift_ns: float
    thinning: float
    closing: float
    padding: float
    tile_edge: float
    conflict: float
    odd_size: float
    caution: float
    idle_caution: float


class Pipes(NamedTuple):
    """Scheduler cycles that one wave's instruction takes in a unit's narrower pipes."""

    double_slots: float
    transcendental_slots: float
    shared_slots: float


class Typical(NamedTuple):
    """The kernel that is assumed where only resource numbers are known."""

    slots: float
    growth: float
    waits: float
    words: float
    column_share: float
    step_slots: float
    entry_slots: float
    entry_waits: float
    block_atomics: float
    caution: float
    thinning: float


@cache
def _table() -> dict[str, Any]:
    return parse_toml(table_text("cost.toml"))


@cache
def constants_of(section: str) -> Constants:
    values = _table()["nvidia"] | _table()[section]
    return Constants(*[values[name] for name in Constants._fields])


def constants_for(device: Device) -> Constants:
    return constants_of("cpu" if device.is_cpu else device.vendor)


@cache
def pipes_of(target: str | None) -> Pipes:
    usual, *rows = _table()["pipes"]
    values = usual | next((row for row in rows if target in row["targets"]), {})
    return Pipes(*[values[name] for name in Pipes._fields])


@cache
def typical_kernel() -> Typical:
    return Typical(*[_table()["typical"][name] for name in Typical._fields])
