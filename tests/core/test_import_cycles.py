"""No module of the core imports another that imports it in turn, even for a type annotation."""

from graphlib import TopologicalSorter

import grimp


def test_the_modules_of_the_core_import_each_other_in_no_cycle():
    graph = grimp.build_graph("mlmoc_core", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # a CycleError names the modules of a cycle
    assert order.index("mlmoc_core.analysis.study") < order.index("mlmoc_core.analysis.quantities.quantity")
