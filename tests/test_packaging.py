"""The installed package, as users get it."""

import json
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

import launchcfg
from tests.support.oracles import ROOT, need_program

EXAMPLES = ["vcopy.hsaco", "vcopy.cubin", "vcopy.zebin"]

MAIN_JOB = """
import json, sys
import launchcfg
assert launchcfg.__file__.startswith(sys.argv[1]), launchcfg.__file__
print(json.dumps([launchcfg.suggest(launchcfg.load(path), 2**20) for path in sys.argv[2:]]))
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    """A copy, since a build leaves files in its source tree."""
    copy = tmp_path / "checkout"
    for folder in ("launchcfg", "occupancy_tables"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, copy)
    return copy


def assert_runs_the_main_job(requirement, folder):
    site = folder / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    run(*pip, "--no-index", "--no-compile", "--target", site, requirement)
    # -S keeps the editable install's hooks out, while the dependencies stay on the path.
    environment = {"PYTHONPATH": f"{site}:{sysconfig.get_path('purelib')}"}
    paths = [ROOT / "examples" / name for name in EXAMPLES]
    output = run(
        sys.executable, "-S", "-c", MAIN_JOB, site, *paths, cwd=site.parent, env=environment
    )
    assert json.loads(output) == [list(launchcfg.suggest(path, 2**20)) for path in paths]
    version = run(sys.executable, "-S", site / "bin" / "launchcfg", "--version", env=environment)
    assert version == f"launchcfg {launchcfg.__version__}\n"


def test_a_wheel_holds_every_file_and_runs_elsewhere(checkout, tmp_path):
    expected = {
        f"{prefix}/{path.relative_to(checkout / folder)}"
        for folder, prefix in [
            ("launchcfg",) * 2,
            ("occupancy_tables", "launchcfg/occupancy_tables"),
        ]
        for path in (checkout / folder).rglob("*")
        if path.is_file()
    }
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, checkout)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if name.startswith("launchcfg/")} == expected
    assert "launchcfg/py.typed" in expected
    assert_runs_the_main_job(wheel, tmp_path)


def test_an_install_from_git_runs_elsewhere(checkout, tmp_path):
    git = [need_program("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run(*git, *step, cwd=checkout)
    assert_runs_the_main_job(f"git+{checkout.as_uri()}", tmp_path)


def test_python_started_in_a_clone_finds_the_tables(checkout):
    path, environment = (
        ROOT / "examples" / EXAMPLES[0],
        {"PYTHONPATH": sysconfig.get_path("purelib")},
    )
    output = run(
        sys.executable, "-S", "-c", MAIN_JOB, checkout, path, cwd=checkout, env=environment
    )
    assert json.loads(output) == [list(launchcfg.suggest(path, 2**20))]


def test_every_public_name_resolves_and_none_is_a_module():
    for name in launchcfg.__all__:
        assert getattr(launchcfg, name).__name__ == name
    modules = {path.stem for path in (ROOT / "launchcfg").rglob("*.py")}
    assert not modules & set(launchcfg.__all__)


def test_from_a_file_to_a_launch_needs_no_numpy_and_no_binding():
    script = (
        "import sys, launchcfg\n"
        "for path in sys.argv[1:]: launchcfg.explain(launchcfg.load(path), 1000)\n"
        "print(*sys.modules)"
    )
    loaded = run(sys.executable, "-c", script, *EXAMPLES, cwd=ROOT / "examples").split()
    assert "launchcfg.sizing.plan" in loaded
    assert not {"numpy", "scipy", "pyopencl", "hip", "cuda.bindings.driver", "rich"} & set(loaded)
