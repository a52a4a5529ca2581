"""Caches laid out as Triton and Warp do, around the example binaries."""

import json

import pytest

from launchcfg import InputError, LaunchcfgWarning, kernels, load, suggest
from launchcfg.model.notes import NO_WARP_BLOCK
from tests.support.fixtures import EXAMPLES, FIXTURES
from tests.support.oracles import need_program


def cache_entry(cache, key, extension, **settings):
    folder = cache / key
    folder.mkdir()
    binary = folder / f"vcopy.{extension}"
    binary.write_bytes((EXAMPLES / binary.name).read_bytes())
    (folder / "vcopy.json").write_text(json.dumps({"name": "vcopy", "num_ctas": 1, **settings}))
    (folder / "__grp__vcopy.json").write_text('{"child_paths": {}}')
    (folder / "vcopy.ptx").write_bytes((FIXTURES / "nvidia" / "vcopy.ptx").read_bytes())
    return binary


@pytest.mark.parametrize(("extension", "threads"), [("hsaco", 256), ("cubin", 128)])
def test_the_json_gives_the_block_and_the_shared_memory(extension, threads, tmp_path):
    binary = cache_entry(tmp_path, "KEY", extension, num_warps=4, shared=16384)
    for source in (tmp_path, binary.parent, binary):
        launch = suggest(load(source), 1 << 20, per_block=1024)
        assert (launch.threads, launch.shared_bytes) == (threads, 16384)


def test_the_json_completes_the_assembly_too(tmp_path):
    assembly = cache_entry(tmp_path, "KEY", "hsaco", num_warps=2, shared=512).with_suffix(".amdgcn")
    assembly.write_bytes((FIXTURES / "logs" / "gfx906-v3.s").read_bytes())
    assert load(assembly).dynamic_shared_bytes == 512


def test_the_json_completes_the_ptx_too(tmp_path):
    need_program("ptxas")
    ptx = cache_entry(tmp_path, "KEY", "cubin", num_warps=2, shared=512).with_suffix(".ptx")
    launch = suggest(ptx, 1 << 20, per_block=1024, device="h100")
    assert (launch.threads, launch.shared_bytes) == (64, 512)


def test_autotuned_variants_stay_distinct(tmp_path):
    cache_entry(tmp_path, "A", "cubin", num_warps=4, shared=0)
    cache_entry(tmp_path, "B", "cubin", num_warps=8, shared=512, num_ctas=2)
    found = [(each.required_threads, each.cluster) for each in kernels(tmp_path)]
    assert found == [((128, 1, 1), None), ((256, 1, 1), (2, 1, 1))]
    with pytest.raises(InputError, match=r"#2 in .*B.vcopy.cubin .*512 bytes shared"):
        load(tmp_path, "vcopy")
    assert load(tmp_path, "vcopy#2").dynamic_shared_bytes == 512


@pytest.mark.parametrize("text", [None, "", '{"num_warps": 4', '{"num_warps": 0, "shared": 1}'])
def test_a_binary_without_its_settings_is_reported_and_not_overrated(text, tmp_path):
    cache_entry(tmp_path, "A", "hsaco", num_warps=4, shared=0)
    binary = cache_entry(tmp_path, "B", "hsaco", num_warps=4, shared=0)
    settings = binary.with_suffix(".json")
    settings.unlink() if text is None else settings.write_text(text)
    with pytest.raises(InputError, match="Triton"):
        load(binary)
    with pytest.warns(LaunchcfgWarning, match="Triton"):
        assert len(kernels(tmp_path)) == 1


@pytest.mark.parametrize("text", ['{"shared": 4}', "[1]", "not JSON"])
def test_someone_elses_json_is_left_alone(text, tmp_path):
    (tmp_path / "vcopy.cubin").write_bytes((EXAMPLES / "vcopy.cubin").read_bytes())
    (tmp_path / "vcopy.json").write_text(text)
    assert load(tmp_path / "vcopy.cubin") == load(EXAMPLES / "vcopy.cubin")


WARP_KERNEL = "flip_1a2b_cuda_kernel_forward"
WARP_HEADER = "#define WP_TILE_BLOCK_DIM 64\n"


def warp_module(folder, meta, source):
    ptx = (FIXTURES / "nvidia" / "vcopy.ptx").read_text().replace("vcopy", WARP_KERNEL)
    (folder / "wp_m.sm80.ptx").write_text(ptx)
    (folder / "wp_m.meta").write_text(meta)
    if source is not None:
        (folder / "wp_m.cu").write_text(source)
    need_program("ptxas")
    return load(folder / "wp_m.sm80.ptx", device="a100")


@pytest.mark.parametrize(
    ("shared_bytes", "source", "required"),
    [
        (24576, WARP_HEADER, (64, 1, 1)),
        (0, WARP_HEADER + "wp::tile_register_t<wp::float32, L> var_0;", (64, 1, 1)),
        (0, WARP_HEADER + "wp::tile_shared_storage_t tile_mem;", None),
        (24576, None, None),
    ],
)
def test_warp_gives_the_shared_memory_and_the_block_of_tiles(
    tmp_path, shared_bytes, source, required
):
    kernel = warp_module(tmp_path, json.dumps({f"{WARP_KERNEL}_smem_bytes": shared_bytes}), source)
    assert (kernel.dynamic_shared_bytes, kernel.required_threads) == (shared_bytes, required)
    assert (NO_WARP_BLOCK in kernel.notes) == (source is None)


def test_damaged_warp_metadata_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"wp_m\.meta, which is damaged"):
        warp_module(tmp_path, "", WARP_HEADER)
