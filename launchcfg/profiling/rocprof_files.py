"""The CSV and JSON files of AMD's rocprofv3, as records. Columns differ between its releases."""

import csv
import gzip
import io
import json
import math
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from launchcfg.binaries.text import decode_text
from launchcfg.model.errors import InputError
from launchcfg.model.integers import Shape, as_shape

CSV_ENDINGS = (
    "kernel_trace.csv",
    "counter_collection.csv",
    "memory_copy_trace.csv",
    "agent_info.csv",
)

_JSON_ROOT = "rocprofiler-sdk-tool"
_GZIP_MAGIC = b"\x1f\x8b"
_SQLITE_MAGIC = b"SQLite format 3\0"
_SNIFFED_BYTES = 4096
_MAX_BYTES = 2 << 30
# A column that only that kind of file has.
_COUNTERS, _KERNELS, _COPIES, _AGENTS = (
    "counter_name",
    "workgroup_size_x",
    "direction",
    "agent_type",
)
# rocprofiler_memory_copy_operation_t
_DIRECTIONS = {2: "HOST_TO_DEVICE", 3: "DEVICE_TO_HOST"}
_GPU_AGENT = 2


class Dispatch(NamedTuple):
    """Launches that are alike."""

    name: str
    block: Shape
    global_size: Shape
    agent: str
    shared_bytes: int
    registers: int | None
    scalar_registers: int | None

    @property
    def flat(self) -> tuple[str, int, int]:
        """All that the counters' CSV says of a launch."""
        return self.name, math.prod(self.block), math.prod(self.global_size)


class Agent(NamedTuple):
    target: str
    product: str
    units: int


@dataclass
class Records:
    command: tuple[str, ...] = ()
    agents: dict[str, Agent] = field(default_factory=dict)
    durations_ns: defaultdict[Dispatch, list[int]] = field(
        default_factory=lambda: defaultdict(list)
    )
    counted: dict[object, tuple[Dispatch, int, Counter[str]]] = field(default_factory=dict)
    """For each launch that has counters: its duration, and their values."""
    copies: list[tuple[str, int | None, int]] = field(default_factory=list)
    """Each one's direction, bytes and nanoseconds."""


def is_rocprof_file(path: str) -> bool:
    try:
        start = _content(path, _SNIFFED_BYTES)
    except InputError:
        return False
    header = decode_text(start).lower().partition("\n")[0].replace('"', "").strip().split(",")
    is_csv = len(header) > 1 and not {_COUNTERS, _KERNELS, _COPIES, _AGENTS}.isdisjoint(header)
    return is_csv or start.startswith(_SQLITE_MAGIC) or f'"{_JSON_ROOT}"'.encode() in start[:64]


def with_companions(path: str) -> list[str]:
    """The file, and those that the same run wrote beside it."""
    ending = next((each for each in CSV_ENDINGS if path.endswith(each)), None)
    others = [path.removesuffix(ending) + each for each in CSV_ENDINGS] if ending else []
    return [path, *filter(os.path.isfile, others)]


def read_file(path: str, records: Records) -> None:
    content = _content(path, _MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path} is over {_MAX_BYTES >> 30} GiB: trace a shorter run")
    if content.startswith(_SQLITE_MAGIC):
        raise InputError(
            f"{path} is a database: run rocprofv3 with --output-format csv or json, or convert it "
            "with `rocpd convert -f csv`"
        )
    text = decode_text(content)
    try:
        if text.lstrip().startswith("{"):
            for process in json.loads(text)[_JSON_ROOT]:
                _read_process(process, path, records)
        else:
            _read_rows(text, path, records)
    except KeyError as error:
        raise InputError(f"{path} is damaged, or not rocprofv3's: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError, csv.Error) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _content(path: str, most_bytes: int) -> bytes:
    try:
        with open(path, "rb") as file:
            is_packed = file.peek(2).startswith(_GZIP_MAGIC)
            return (gzip.GzipFile(fileobj=file) if is_packed else file).read(most_bytes)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None


def _read_rows(text: str, path: str, records: Records) -> None:
    for row in _rows(text):
        if _COUNTERS in row:
            sizes = (_size(row["workgroup_size"]), 1, 1), (_size(row["grid_size"]), 1, 1)
            key = path, row.get("process_id"), row["dispatch_id"]
            if key not in records.counted:
                records.counted[key] = _from_row(row, *sizes), _duration_ns(row), Counter()
            # A counter with several instances has a row for each.
            records.counted[key][2][row[_COUNTERS]] += _amount(row["counter_value"])
        elif _KERNELS in row:
            block, size = (
                as_shape(tuple(_size(row[f"{name}_{axis}"]) for axis in "xyz"))
                for name in ("workgroup_size", "grid_size")
            )
            records.durations_ns[_from_row(row, block, size)].append(_duration_ns(row))
        elif _COPIES in row:
            records.copies.append((row[_COPIES], None, _duration_ns(row)))
        elif row[_AGENTS] == "GPU":
            records.agents[row["logical_node_id"]] = _agent(row)


def _rows(text: str) -> Iterator[dict[str, str]]:
    reader = csv.reader(io.StringIO(text, newline=""))
    names = [name.strip().lower() for name in next(reader, [])]
    for cells in filter(any, reader):
        if len(cells) != len(names):
            raise ValueError(f"line {reader.line_num} has {len(cells)} cells, not {len(names)}")
        yield dict(zip(names, cells, strict=True))


def _from_row(row: dict[str, str], block: Shape, size: Shape) -> Dispatch:
    registers = [int(row[name]) for name in ("vgpr_count", "accum_vgpr_count") if name in row]
    return Dispatch(
        name=row["kernel_name"].removesuffix(".kd"),
        block=block,
        global_size=size,
        agent=row["agent_id"].removeprefix("Agent "),
        shared_bytes=int(row.get("lds_block_size") or row.get("group_segment_size") or 0),
        registers=sum(registers) if registers else None,
        scalar_registers=int(row["sgpr_count"]) if "sgpr_count" in row else None,
    )


def _read_process(process: dict[str, Any], path: str, records: Records) -> None:
    records.command = tuple(map(str, process["metadata"].get("command", ())))
    for agent in process["agents"]:
        if agent["type"] == _GPU_AGENT:
            records.agents[str(agent["id"]["handle"])] = _agent(agent)
    symbols = {each["kernel_id"]: each for each in process["kernel_symbols"]}
    names = {each["id"]["handle"]: each["name"] for each in process["counters"]}

    def dispatch_of(record: dict[str, Any]) -> Dispatch:
        info = record["dispatch_info"]
        symbol = symbols[info["kernel_id"]]
        block, size = (
            as_shape(tuple(_size(info[name][axis]) for axis in "xyz"))
            for name in ("workgroup_size", "grid_size")
        )
        return Dispatch(
            name=symbol["kernel_name"].removesuffix(".kd"),
            block=block,
            global_size=size,
            agent=str(info["agent_id"]["handle"]),
            shared_bytes=int(info["group_segment_size"]),
            registers=symbol["arch_vgpr_count"] + symbol["accum_vgpr_count"],
            scalar_registers=symbol["sgpr_count"],
        )

    for record in process["buffer_records"].get("kernel_dispatch", ()):
        records.durations_ns[dispatch_of(record)].append(_duration_ns(record))
    for record in process["buffer_records"].get("memory_copy", ()):
        direction = _DIRECTIONS.get(record["operation"], "")
        records.copies.append((direction, int(record["bytes"]), _duration_ns(record)))
    for record in process["callback_records"].get("counter_collection", ()):
        values: Counter[str] = Counter()
        for each in record["records"]:
            values[names[each["counter_id"]["handle"]]] += _amount(each["value"])
        data = record["dispatch_data"]
        records.counted[path, len(records.counted)] = dispatch_of(data), _duration_ns(data), values


def _agent(fields: dict[str, Any]) -> Agent:
    return Agent(str(fields["name"]), str(fields["product_name"]), _size(fields["cu_count"]))


def _duration_ns(fields: dict[str, Any]) -> int:
    """0 where there are no times. A spreadsheet's `8.1E+14` has lost them, and is refused."""
    start, end = (int(fields.get(f"{name}_timestamp", 0)) for name in ("start", "end"))
    return max(end - start, 0)


def _size(value: Any) -> int:
    if not 0 < (number := int(value)) < 2**64:
        raise ValueError(f"a size cannot be {number}")
    return number


def _amount(value: Any) -> Any:
    if not 0 <= (number := float(value)) < 2.0**100:
        raise ValueError(f"a counter cannot be {number}")
    return number
