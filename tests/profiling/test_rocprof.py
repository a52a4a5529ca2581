"""`launchcfg report` on rocprofv3's files: AMD's samples, and made-up runs in its later layouts."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest

from tests.support.command_line import launchcfg
from tests.support.profiling import by_kernel

SAMPLES = Path(__file__).with_name("rocprofv3")

COUNTERS = {
    "FETCH_SIZE": 3,
    "WRITE_SIZE": 1,
    "MeanOccupancyPerCU": 8,
    **{f"SQ_INSTS_VALU_{name}_F64": 10 for name in ("ADD", "MUL", "TRANS", "FMA")},
    "SQ_INSTS_VALU_ADD_F32": 10,
}
NAME = "void <b>::axpy<double>(double*, int)"


def write_csv(path, rows, encoding="utf-8"):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(rows)
    path.write_text(text.getvalue(), encoding)


def as_csv(folder):
    launch = {"Agent_Id": "Agent 2", "Kernel_Name": NAME, "LDS_Block_Size": 0}
    launch |= {"Vgpr_Count": 100, "Accum_Vgpr_Count": 28, "Sgpr_Count": 16}
    sizes = {"Workgroup_Size": (64, 4, 1), "Grid_Size": (1024, 40, 1)}
    axes = {f"{name}_{a}": n for name in sizes for a, n in zip("XYZ", sizes[name], strict=True)}
    times = [{"Start_Timestamp": 1000, "End_Timestamp": end} for end in (3000, 5000)]
    write_csv(folder / "7_kernel_trace.csv", [launch | axes | each for each in times], "utf-8-sig")
    launch |= {"Workgroup_Size": 256, "Grid_Size": 40960}
    counted = [
        launch | {"Dispatch_Id": at, "Counter_Name": name, "Counter_Value": value * scale}
        for at, scale in enumerate((0.5, 1.5))
        for name, value in COUNTERS.items()
    ]
    write_csv(folder / "7_counter_collection.csv", counted)
    agent = {"Logical_Node_Id": 2, "Agent_Type": "GPU", "Cu_Count": 104, "Name": "gfx90a"}
    write_csv(folder / "7_agent_info.csv", [agent | {"Product_Name": "AMD Instinct MI210"}])
    return folder / "7_kernel_trace.csv"


def as_json(folder):
    info = {"agent_id": {"handle": 5}, "kernel_id": 1, "group_segment_size": 0}
    info |= {"workgroup_size": {"x": 64, "y": 4, "z": 1}, "grid_size": {"x": 1024, "y": 40, "z": 1}}
    dispatches = [
        {"dispatch_info": info, "start_timestamp": 1000, "end_timestamp": end}
        for end in (3000, 5000)
    ]
    values = [{"counter_id": {"handle": at}, "value": v} for at, v in enumerate(COUNTERS.values())]
    agent = {"id": {"handle": 5}, "type": 2, "name": "gfx90a", "cu_count": 104}
    symbol = {"kernel_id": 1, "kernel_name": NAME + ".kd", "sgpr_count": 16}
    process = {
        "metadata": {"command": ["./app"]},
        "agents": [agent | {"product_name": "AMD Instinct MI210"}],
        "counters": [{"id": {"handle": at}, "name": name} for at, name in enumerate(COUNTERS)],
        "kernel_symbols": [symbol | {"arch_vgpr_count": 100, "accum_vgpr_count": 28}],
        "callback_records": {
            "counter_collection": [{"dispatch_data": dispatches[0], "records": values}]
        },
        "buffer_records": {"kernel_dispatch": dispatches, "memory_copy": []},
    }
    path = folder / "7_results.json.gz"
    path.write_bytes(gzip.compress(json.dumps({"rocprofiler-sdk-tool": [process]}).encode()))
    return path


def test_amds_sample_is_read_with_the_files_beside_it():
    document = launchcfg("report", SAMPLES / "2024_kernel_trace.csv", "--json").document
    added = by_kernel(document)["addition_kernel<float>"]
    assert (added["count"], added["threads"], added["blocks"]) == (4, [64, 1], [16, 1024])
    assert added["total_us"] == (48744 + 100895 + 130526 + 133341) / 1000
    assert (added["occupancy"], added["counters"]["collected"]) == (None, {"SQ_WAVES": 16384})
    assert [*document["copies"].values()] == [None, 563.88, None, 581.8]
    assert launchcfg("report", SAMPLES, "--json").document == document


@pytest.mark.parametrize("written", [as_csv, as_json])
def test_counters_and_occupancy_come_from_either_format(tmp_path, written):
    document = launchcfg("report", written(tmp_path), "--json").document
    (launch,) = document["launches"]
    assert (launch["kernel"], launch["count"], launch["total_us"]) == ("<b>::axpy<double>", 2, 6)
    # 128 of a SIMD's 512 registers leave room for 4 of its 8 waves.
    assert (launch["blocks"], launch["occupancy"]) == ([16, 10], 0.5)
    derived = "achieved_occupancy", "dram_bytes", "flops_f64", "flops_f32"
    assert [launch["counters"][name] for name in derived] == [8 / 32, 4096, 64 * 50, None]
    assert (document["device"]["name"], document["device"]["units"]) == ("AMD Instinct MI210", 104)


def test_the_page_and_the_csv_keep_a_name_as_text(tmp_path):
    trace = as_csv(tmp_path)
    assert launchcfg("report", trace, "-o", tmp_path / "page.html").status == 0
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;::axpy" in page and "<b>" not in page and "hardware counters" in page
    (row,) = csv.DictReader(io.StringIO(launchcfg("report", trace, "--csv").out))
    assert (row["kernel"], row["threads"], row["dram_bytes"]) == (
        "<b>::axpy<double>",
        "64x4",
        "4096.0",
    )


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda text: text[:-30], "line 8 has"),
        (lambda text: text.replace("8819330200067564", "8.8193E+15"), "8.8193E+15"),
        (lambda text: text.replace("Grid_Size_X", "Other"), "lacks 'grid_size_x'"),
        (lambda text: text.partition("\n")[0], "lists no kernel"),
        (lambda text: "SQLite format 3\0", "--output-format csv"),
    ],
)
def test_a_damaged_file_is_one_error(tmp_path, change, message):
    (tmp_path / "trace.csv").write_text(change((SAMPLES / "2024_kernel_trace.csv").read_text()))
    outcome = launchcfg("report", tmp_path / "trace.csv")
    assert outcome.status == 2 and message in outcome.err
