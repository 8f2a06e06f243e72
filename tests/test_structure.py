"""The rules of docs/architecture.md that no compiler checks: layers, circles and names."""

import graphlib
import json
import re
import subprocess
from collections import defaultdict
from fnmatch import fnmatch

from conftest import BUILD, SOURCE

TEXTS = {str(path.relative_to(SOURCE / "src")): path.read_text() for path in SOURCE.glob("src/**/*.[chy]")}
INCLUDES = {name: set(re.findall(r'#include "(.*)"', text)) & TEXTS.keys() for name, text in TEXTS.items()}

# Files that may call each other, since together they are one recursion over a tree.
RECURSIONS = [
    ("plan/bind*.c",),  # an expression has operands
    ("sql/bind_*.c",),  # a query has subqueries
    ("sql/push_filters.c", "sql/join_order.c"),  # a join's inputs are relations
    ("expr/frame.c", "expr/per_entry.c"),  # a dictionary's entries make a frame
    ("io/hdf5/dataset.c", "io/hdf5/virtual.c"),  # a virtual dataset's sources are datasets
]


def find_circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return " uses ".join(reversed(error.args[1]))
    return None


def unit_of(name):
    for patterns in RECURSIONS:
        if any(fnmatch(name, pattern) for pattern in patterns):
            return " and ".join(patterns)
    return name


def linked_files():
    """For each compiled file under src/, and for the grammar, the files whose symbols it uses."""
    sources = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        found = re.search(r"/(src|generated)/(.*)", entry["file"].removeprefix(str(SOURCE)))
        output = BUILD / entry["output"]
        if found and output.exists():
            sources[str(output)] = found[2]
    listing = subprocess.run(["nm", "-APg", *sources], capture_output=True, text=True, check=True).stdout
    homes, needs = {}, defaultdict(set)
    for output, symbol, kind in re.findall(r"^(.*): (\w+) (\w)", listing, re.M):
        if kind == "U":
            needs[sources[output]].add(symbol)
        else:
            homes[symbol] = sources[output]
    return {name: {homes[symbol] for symbol in symbols & homes.keys()} for name, symbols in needs.items()}


def test_each_layer_includes_only_those_below_it():
    layers = re.findall(r"^\| `src/(\w+)/`", (SOURCE / "docs/architecture.md").read_text(), re.M)
    depth = {name: layers.index(name.split("/")[0]) for name in TEXTS}
    assert not [(name, header) for name in TEXTS for header in INCLUDES[name] if depth[header] < depth[name]]


def test_no_headers_include_each_other():
    assert not find_circle(INCLUDES)


def test_no_files_call_each_other():
    graph = defaultdict(set)
    for name, used in linked_files().items():
        graph[unit_of(name)] |= {unit_of(other) for other in used} - {unit_of(name)}
    assert len(graph) > 100
    assert not find_circle(graph)


def test_only_comm_calls_mpi():
    callers = [name for name, text in TEXTS.items() if re.search(r"\bMPI_[A-Z][a-z]\w*\([^)]", text)]
    assert {name.split("/")[0] for name in callers} == {"comm"}


def test_no_two_headers_name_a_type_alike():
    homes = defaultdict(list)
    for name, text in TEXTS.items():
        if name.endswith(".h") and not fnmatch(name, "simd/kernels/masks_*"):  # a build takes one of those
            for type_name in re.findall(r"^(?:typedef .*)?\} (\w+);", text, re.M):
                homes[type_name].append(name)
    assert not {type_name: names for type_name, names in homes.items() if len(names) > 1}
