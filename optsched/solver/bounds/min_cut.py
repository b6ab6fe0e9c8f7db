"""Bounds the register peak: at each instruction, the fewest registers over all prefixes that end with it."""

import numpy as np
from ortools.graph.python.max_flow import SimpleMaxFlow

from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints

UNCUTTABLE = 1 << 40


class Cuts:
    """A prefix is the source side of a cut, and its live registers are that cut's weight."""

    def __init__(self, problem: Problem, column: int) -> None:
        registers, n = problem.registers, problem.size
        self._problem, self._column = problem, column
        gain = np.concatenate([registers.change[:, column], -registers.width[:, column]])
        self._source, self._sink = len(gain), len(gain) + 1
        self._base = int(registers.entry[column] + gain[gain < 0].sum())
        nodes = np.arange(len(gain))
        self._supply, self._demand = np.maximum(-gain, 0), np.maximum(gain, 0)
        self._flow = SimpleMaxFlow()
        self._from_source = self._flow.add_arcs_with_capacity(np.full_like(nodes, self._source), nodes, self._supply)
        self._to_sink = self._flow.add_arcs_with_capacity(nodes, np.full_like(nodes, self._sink), self._demand)
        # An instruction needs its predecessors, and a group is freed only with all its members.
        needs = np.concatenate([problem.edges[:, 1], n + registers.group])
        needed = np.concatenate([problem.edges[:, 0], registers.member])
        self._flow.add_arcs_with_capacity(needs, needed, np.full_like(needs, UNCUTTABLE))

    def at(self, i: int) -> int:
        """The fewest registers held at i. The prefix either ends just after it, or just before it."""
        edges, registers = self._problem.edges, self._problem.registers
        after = self._least(np.array([i]), edges[edges[:, 0] == i, 1]) + registers.on_after[i, self._column]
        before = self._least(edges[edges[:, 1] == i, 0], np.array([i])) + registers.on_before[i, self._column]
        return int(max(after, before))

    def _least(self, inside: Ints, outside: Ints) -> int:
        arcs = np.concatenate([self._from_source[inside], self._to_sink[outside]])
        self._flow.set_arcs_capacity(arcs, np.full(len(arcs), UNCUTTABLE))
        solved = self._flow.solve(self._source, self._sink) == SimpleMaxFlow.OPTIMAL
        least = self._base + self._flow.optimal_flow() if solved else 0
        self._flow.set_arcs_capacity(arcs, np.concatenate([self._supply[inside], self._demand[outside]]))
        return int(least)
