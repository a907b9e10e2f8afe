import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from lineage.graph.traversal import distances


def step_in(graph):
    return lambda nodes: [far for near in nodes for far in graph.successors(near)]


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8))), st.none() | st.integers(0, 3))
def test_distances_are_those_of_the_shortest_paths_nearest_first(edges, hops):
    graph = nx.DiGraph([(0, 0), *edges])
    found = distances([0], step_in(graph), hops)
    assert found == nx.single_source_shortest_path_length(graph, 0, cutoff=hops)
    assert list(found.values()) == sorted(found.values())


def test_a_hop_keeps_only_its_first_new_nodes():
    graph = nx.DiGraph(["aa", "ab", "ac", "ad", "ba", "be", "df"])
    assert distances(["a"], step_in(graph), width=2) == {"a": 0, "b": 1, "c": 1, "e": 2}
