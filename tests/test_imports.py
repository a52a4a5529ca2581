"""No files import each other in a circle, even from inside functions."""

import graphlib
import tomllib

from tests.support.oracles import ROOT, need_module


def test_the_files_can_be_put_in_order():
    graph = need_module("grimp").build_graph(
        "launchcfg", exclude_type_checking_imports=True, cache_dir=None
    )
    (contract,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"][
        "contracts"
    ]
    for listed in contract["ignored_imports"]:
        importer, imported = listed.split(" -> ")
        graph.remove_import(importer=importer, imported=imported)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len([*graphlib.TopologicalSorter(imports).static_order()]) == len(imports) > 200
