"""The notebooks run as they are committed, with no GPU."""

import sys

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.oracles import ROOT, need_module

FOLDER = ROOT / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
MAX_BYTES = 200_000


def kinds_of_output(notebook):
    return [
        [set(output.get("data", [output.get("name")])) for output in cell.get("outputs", ())]
        for cell in notebook.cells
    ]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_the_tables_and_plots_that_it_was_saved_with(
    path, tmp_path, monkeypatch
):
    if "sweep(" in path.read_text(encoding="utf-8"):
        need_module("pyopencl")
    # Keep the user's own kernels, profile and plotting backend out of it.
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    saved, fresh = (nbformat.read(path, as_version=4) for _ in range(2))
    NotebookClient(fresh, timeout=200, resources={"metadata": {"path": FOLDER}}).execute()
    # A table's error does not fail a cell: Jupyter shows it, and falls back to plain text.
    for before, after in zip(kinds_of_output(saved), kinds_of_output(fresh), strict=True):
        assert set().union(*before) - {"stderr"} == set().union(*after) - {"stderr"}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_small_and_names_no_machine(path):
    text = path.read_text(encoding="utf-8")
    assert len(text) < MAX_BYTES
    assert not [each for each in (f"{ROOT}/", f"{sys.prefix}/", "/tmp/", "stderr") if each in text]
