from random import Random

import networkx

from optsched.core.ordering import topological_order


def test_it_is_the_least_order_by_priority_or_none_for_a_circle():
    circles = 0
    for seed in range(60):
        random = Random(seed)
        priority = [random.randrange(4) for _ in range(7)]
        edges = [tuple(random.sample(range(7), 2)) for _ in range(random.randrange(9))]
        graph = networkx.DiGraph(edges)
        graph.add_nodes_from(range(7))
        if networkx.is_directed_acyclic_graph(graph):
            ranks = [(rank, index) for index, rank in enumerate(priority)]
            expected = tuple(networkx.lexicographical_topological_sort(graph, ranks.__getitem__))
        else:
            expected, circles = None, circles + 1
        assert topological_order(priority, edges) == expected
    assert 0 < circles < 60
