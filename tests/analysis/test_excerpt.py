from random import Random

import optsched
from optsched.analysis.excerpt import excerpt
from optsched.core.ordering import topological_order
from optsched.core.validation import validate


def test_any_instructions_in_any_legal_order_make_a_valid_region():
    region = optsched.attention(1, 1, 1, loop=True)
    for chance in map(Random, range(10)):
        order = topological_order(chance.sample(range(region.size), region.size), (each[:2] for each in region.edges))
        assert len(validate(excerpt(region, order)).edges) == len(region.edges)
        validate(excerpt(region, [each for each in order if chance.random() < 0.6]))
