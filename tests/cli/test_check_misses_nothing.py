"""`check` never passes over a kernel, or over a sign that one is missing."""

import shutil

import pytest

from tests.support.build_logs import LOGS, ptxas_log
from tests.support.command_line import launchcfg
from tests.support.containers import archive, bundle, renamed
from tests.support.fixtures import EXAMPLES, FIXTURES

GOOD = EXAMPLES / "vcopy.cubin"
WITH_STACK = FIXTURES / "nvidia/sm_90.cubin"
FOR_SM_75 = FIXTURES / "nvidia/sm_75-abi7.cubin"
PTX = FIXTURES / "nvidia/vcopy.ptx"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"


def check(*words):
    return launchcfg("check", *words, "--min-occupancy", "50%", "--no-scratch")


def assert_cannot_tell(outcome, cause):
    assert outcome.status == 2 and cause in outcome.err and "ok:" not in outcome.out


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "build").mkdir()
    shutil.copy(GOOD, tmp_path / "build")
    assert check(tmp_path / "build", "-d", "h100").status == 0
    return tmp_path / "build"


def test_a_kernel_that_is_built_only_for_another_device(folder):
    shutil.copy(FOR_SM_75, folder)
    outcome = check(folder, "-d", "h100")
    assert_cannot_tell(outcome, "tile: it has no build that H100 SXM runs")
    assert "a build for sm_75" in outcome.err
    assert check(folder, "-d", "h100", "-k", "vcopy").status == 0
    assert_cannot_tell(check(folder, "-d", "h100", "-k", "vcopy", "-k", "tile"), "no build")


def test_the_same_kernel_for_another_device_is_no_problem(folder):
    shutil.copy(EXAMPLES / "vcopy.hipfb", folder)
    shutil.copy(PTX, folder)
    assert check(folder, "-d", "h100").status == check(folder, "-d", "MI300X").status == 0


def test_such_a_kernel_in_a_fatbin_a_bundle_or_a_log(tmp_path):
    hsaco, fatbin = (EXAMPLES / "vcopy.hsaco").read_bytes(), FIXTURES / "nvidia/unlinked.o"
    other = bundle([("gfx90a", renamed(hsaco, b"vcopy", b"other"))])
    library = tmp_path / "library.a"
    library.write_bytes(archive([("a.o", GOOD.read_bytes()), ("b.o", other)]))
    assert_cannot_tell(check(library, "-d", "h100"), "other: it has no build")
    library.write_bytes(archive([("a.o", hsaco), ("b.o", fatbin.read_bytes())]))
    assert_cannot_tell(check(library, "-d", "MI210"), "step: it has no build")
    log = ptxas_log(tmp_path, new={"target": "sm_90"}, old={"target": "sm_86"})
    assert_cannot_tell(check(log, "-d", "h100"), "old: it has no build")


def test_a_kernel_whose_settings_the_device_refuses(folder):
    for file in (EXAMPLES / "vcopy.hsaco", FIXTURES / "amd/gfx90a-v6.hsaco"):
        shutil.copy(file, folder)
    assert_cannot_tell(check(folder, "-d", "gfx90a:xnack+"), "a build for gfx90a:xnack-")


def test_a_kernel_that_a_folder_has_only_as_ptx(folder):
    (folder / "other.ptx").write_text(PTX.read_text().replace("vcopy", "other"))
    assert_cannot_tell(check(folder), "other.ptx, which is not compiled")


def test_links_to_folders_are_followed_once_and_never_upwards(folder, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    shutil.copy(WITH_STACK, tmp_path / "elsewhere")
    (folder / "up").symlink_to(tmp_path)
    assert check(folder).status == 0
    for name in ("link", "again"):
        (folder / name).symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(folder)
    failures = check(folder, "--json").document["failures"]
    assert [each["name"] for each in failures if each["check"] == "no_scratch"] == ["stack"]


def test_a_folder_deeper_than_pythons_stack(tmp_path):
    folders = [tmp_path / "d"]
    while len(folders) < 1200:
        folders[-1].mkdir()
        folders.append(folders[-1] / "d")
    shutil.copy(WITH_STACK, folders[-1])
    try:
        assert check(tmp_path).status == 1
    finally:  # pytest's own clean-up recurses.
        folders.pop().unlink()
        for each in reversed(folders):
            each.rmdir()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *[(name, b"", "empty") for name in ("k.o", "K.OBJ", "libk.so.1.2", "k.co", "k.ptx")],
        *[(name, LFS_POINTER, "git lfs pull") for name in ("k.cubin", "libk.so", "program")],
        ("k.o", bytes(4096), "corrupt"),
        ("libk.so", b"\x7fEL", "corrupt"),
        ("libk.a", archive([("k.o", b"")]), "k.o: empty"),
        *[(name, None, "a link to a file that cannot") for name in ("k.cubin", "subfolder")],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_stands_in_for_a_binary(folder, name, content, cause):
    file = folder / name
    file.symlink_to("gone") if content is None else file.write_bytes(content)
    assert_cannot_tell(check(folder), cause)


def test_other_files_are_still_passed_over(folder):
    for name, content in {
        "stamp": b"",
        "__init__.py": b"",
        "photo.png": LFS_POINTER,
        "libc.so": b"/* GNU ld script */\nGROUP ( libc.so.6 )",
        "teapot.obj": b"v 0 0 0",
    }.items():
        (folder / name).write_bytes(content)
    (folder / "compile_commands.json").symlink_to("gone")
    assert check(folder).status == 0


@pytest.mark.parametrize("text", ["", "\n", "{}", '{"hash": "12ab'])
def test_settings_that_may_be_tritons_and_are_empty(folder, text):
    (folder / "vcopy.json").write_text(text)
    assert_cannot_tell(check(folder), "If Triton wrote this kernel")


@pytest.mark.parametrize(
    "line",
    [
        "ptxas error   : Entry function 'k' uses too much shared data (0x13880 bytes, 0xc000 max)",
        "ptxas /tmp/k.ptx, line 9; fatal   : Parsing error near 'x': syntax error",
        "nvcc fatal   : Unsupported gpu architecture 'compute_130'",
        "nvlink error   : Undefined reference to '_Z1fv' in 'k.o'",
        'k.cu(3): error: identifier "x" is undefined',
        "3>C:\\src\\k.cu(3,1): error C2065: 'x': undeclared identifier",
        "2026-01-02T03:04:05Z k.hip:3:10: fatal error: 'x.h' file not found",
        "k.hip:3:1: \x1b[0;1;31merror: \x1b[0mexpected ';'",
        "clang++-17: error: unable to execute command: Killed",
        "ld.lld: error: undefined hidden symbol: f()",
        "make[2]: *** [Makefile:2: k.o] Killed",
        "FAILED: k.cu.o",
        "ninja: build stopped: interrupted by user.",
    ],
)
def test_a_log_of_a_failed_build(tmp_path, line):
    log = ptxas_log(tmp_path, good={})
    for text in (log.read_text() + line, f"{line}\n  __global__ void k() {{ x; }}\n"):
        log.write_text(text)
        assert_cannot_tell(check(log), "the build failed")


@pytest.mark.parametrize(
    "line",
    [
        "nvcc -Werror all-warnings -c error.cu -o error.o",
        "error.cu(3): warning #177-D: variable error was declared but never referenced",
        '    printf("%s:12: error: %s", file, why);',
        "    float x = f(1); error = c ? f(2) : error;",
        "    0 Error(s)",
        "make: [Makefile:9: clean] Error 1 (ignored)",
        "-- Performing Test HAS_FLAG - Failed",
    ],
)
def test_the_word_error_alone_is_no_failure(tmp_path, line):
    log = ptxas_log(tmp_path, good={})
    log.write_text(f"{line}\n{log.read_text()}")
    assert check(log).status == 0


def test_an_unlinked_log_with_no_command_in_it(tmp_path):
    log = tmp_path / "compile.log"
    log.write_text((LOGS / "nvlink.log").read_text().partition("nvlink")[0])
    assert_cannot_tell(check(log, "-k", "caller"), "compiles functions separately")
    assert check(log, "-k", "plain").status == 0
    assert check(LOGS / "nvlink.log", "-k", "caller").status == 1
