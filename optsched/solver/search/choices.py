"""The instructions that can go next after a prefix, with their cycles and what they do to the registers."""

from typing import NamedTuple

import numpy as np

from optsched.solver.problem.arrays import Int32s, Lists, Records, copy_row, record_type
from optsched.solver.problem.bits import contains, next_member, toggle, words_for
from optsched.solver.problem.pressure import Registers, held_at
from optsched.solver.search.states import NEVER, Dag, Layer, closed_stages
from optsched.timing.hazards import Ints, first_legal
from optsched.timing.jit import inner

CHOICE = record_type("instruction", "cycle", "fits", "adds_registers")
OF_KIND = record_type(
    "urgent",  # the choice with the longest tail, as its instruction
    "longest_tail",
    "next_longest_tail",
    "filler",  # the earliest choice that adds no register, as its instruction; -1 if there is none
)


class Choices(NamedTuple):
    """Room for the choices of one state at a time."""

    listed: Records
    of_kind: Records
    cycle: Ints  # by instruction; NEVER unless it is listed and fits
    issued_at: Ints  # by instruction; -NEVER unless it is in flight
    trial: Ints  # a set


def empty_choices(dag: Dag) -> Choices:
    size = len(dag.kind)
    return Choices(
        np.empty(size, CHOICE),
        np.empty(len(dag.gap), OF_KIND),
        np.full(size, NEVER),
        np.full(size, -NEVER),
        np.empty(words_for(size), np.int64),
    )


class Pressure(NamedTuple):
    registers: Registers
    members: Lists  # of each group of readers


@inner
def net_change(pressure: Pressure, issued: Ints, i: int, column: int) -> int:
    """What issuing i adds to the live registers."""
    registers, members = pressure
    change: int = registers.change[i, column]
    for entry in range(registers.first_group[i], registers.first_group[i + 1]):
        group = registers.group[entry]
        place, end = members.first[group], members.first[group + 1]
        while place < end and (members.item[place] == i or contains(issued, members.item[place]) != registers.opens):
            place += 1
        if place == end:
            change += registers.width[group, column] if registers.opens else -registers.width[group, column]
    return change


@inner
def can_finish(pressure: Pressure, guide: Ints, issued: Ints, count: int, live: Ints, trial: Ints) -> bool:
    """Whether the rest of the guide's order keeps the limits, when `count` of its instructions have issued."""
    registers = pressure.registers
    for column in range(len(registers.limit)):
        copy_row(issued, trial)
        held, ahead, place = live[column], count, 0
        while ahead:  # once it has passed them all, the guide is back on its own course
            i = guide[place]
            place += 1
            if contains(trial, i):
                ahead -= 1
                continue
            change = net_change(pressure, trial, i, column)
            if held_at(registers, i, column, held, change) > registers.limit[column]:
                return False
            held += change
            toggle(trial, i)
    return True


@inner
def list_choices(
    dag: Dag, pressure: Pressure, layer: Layer, s: int, every_ready: bool, guided: int, choices: Choices
) -> int:
    """Lists every ready instruction, or else `guided` and those that can go before all more urgent of their kind."""
    now, count, registers = layer.state[s].now, 0, pressure.registers
    for place in range(layer.state[s].in_flight):
        choices.issued_at[layer.in_flight[s, place].instruction] = layer.in_flight[s, place].cycle
    for kind in range(len(dag.gap)):
        summary, closed, end = choices.of_kind[kind], closed_stages(layer, s, kind), dag.first_of_kind[kind + 1]
        summary.urgent, summary.longest_tail, summary.next_longest_tail, summary.filler = -1, -NEVER, -NEVER, -1
        soonest, earliest = first_legal(layer.needed[s, kind], closed, now, now), NEVER
        i = next_member(layer.ready[s], dag.first_of_kind[kind], end)
        while i < end and (every_ready or earliest > soonest or i <= guided < end):
            i = i if every_ready or earliest > soonest else guided
            cycle = dag.head[i]
            for edge in range(dag.producers.first[i], dag.producers.first[i + 1]):
                cycle = max(cycle, choices.issued_at[dag.producers.item[edge]] + dag.producers.latency[edge])
            cycle = first_legal(soonest, closed, now, cycle)
            if every_ready or cycle < earliest or i == guided:
                fits, adds = True, False
                for column in range(len(registers.limit)):
                    change = net_change(pressure, layer.issued[s], i, column)
                    fits &= held_at(registers, i, column, layer.live[s, column], change) <= registers.limit[column]
                    adds |= change > 0
                choice = choices.listed[count]
                choice.instruction, choice.cycle, choice.fits, choice.adds_registers = i, cycle, fits, adds
                count += 1
                if fits:
                    choices.cycle[i], earliest = cycle, min(earliest, cycle)
                    if not adds and (summary.filler < 0 or cycle < choices.cycle[summary.filler]):
                        summary.filler = i
                summary.next_longest_tail = max(summary.next_longest_tail, min(summary.longest_tail, dag.tail[i]))
                if dag.tail[i] > summary.longest_tail:
                    summary.urgent, summary.longest_tail = i, dag.tail[i]
            i = next_member(layer.ready[s], i + 1, end)
    for place in range(layer.state[s].in_flight):
        choices.issued_at[layer.in_flight[s, place].instruction] = -NEVER
    return count


@inner
def raise_needed(choices: Choices, count: int, distance_to_kind: Int32s, needed: Int32s) -> None:
    """Every instruction left is a ready one, or follows one. The choices must list them all."""
    for kind in range(len(needed)):
        soonest = NEVER
        for place in range(count):
            choice = choices.listed[place]
            soonest = min(soonest, choice.cycle + distance_to_kind[choice.instruction, kind])
        needed[kind] = max(needed[kind], soonest)


@inner
def longest_path_after(dag: Dag, choices: Choices, i: int, cycle: int) -> int:
    """A bound from the tails of i and of the choices that it goes before."""
    longest: int = dag.tail[i]
    for kind in range(len(dag.gap)):
        summary = choices.of_kind[kind]
        tail = summary.next_longest_tail if summary.urgent == i else summary.longest_tail
        longest = max(longest, dag.gap[dag.kind[i], kind] + tail)
    return cycle + longest
