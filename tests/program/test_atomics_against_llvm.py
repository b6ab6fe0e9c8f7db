"""Every pair of accesses that an atomic ordering ties together stays so, as llc-22 compiles it."""

from itertools import product

import networkx as nx
import pytest
from support.compilers import llc22

from optsched.formats.assembly import parse_assembly
from optsched.machine import TARGETS, load_machine
from optsched.program.assembly.body import Body
from optsched.program.assembly.steps import make_step

ALIKE = ("gfx950", "gfx908", "gfx1201")  # to gfx942, gfx90a and gfx1250
DATA = {"load": "%x = load i32, {data}", "store": "store i32 %v, {data}\n%x = add i32 %v, 0"}
UNUSED = "%y = add i32 %v, 0\n"
ORDERINGS = {
    "acquire": "%y = load atomic i32, {flag} {scope} acquire, align 4\n{access}",
    "acquire_used": "%z = load atomic i32, {flag} {scope} acquire, align 4\n%y = call i32 asm sideeffect "
    '"v_not_b32 $0, $1", "=v,v"(i32 %z)\n{access}',
    "acquire_fence": "%y = load atomic i32, {flag} {scope} monotonic, align 4\nfence {scope} acquire\n{access}",
    "acquire_add": "%y = atomicrmw add {flag}, i32 %v {scope} acquire\n{access}",
    "acquire_add_unused": UNUSED + "%z = atomicrmw add {flag}, i32 %v {scope} acquire\n{access}",
    "release": UNUSED + "{access}\nstore atomic i32 %v, {flag} {scope} release, align 4",
    "release_fence": UNUSED + "{access}\nfence {scope} release\n%z = atomicrmw add {flag}, i32 %v {scope} monotonic",
    "sequential": UNUSED + "store atomic i32 %v, {flag} {scope} seq_cst, align 4\n"
    "%x = load atomic i32, {data} {scope} seq_cst, align 4",
}
SCOPES = {"workgroup": 'syncscope("workgroup")', "agent": 'syncscope("agent")', "system": ""}
SPACES = {"global": 1, "lds": 3, "flat": 0}


def functions():
    for ordering, scope, flag, data, access in product(ORDERINGS, SCOPES, SPACES, SPACES, DATA):
        pointers = {"flag": f"ptr addrspace({SPACES[flag]}) %f", "data": f"ptr addrspace({SPACES[data]}) %d"}
        body = ORDERINGS[ordering].replace("{access}", DATA[access]).format(scope=SCOPES[scope], **pointers)
        head = f"define i32 @{ordering}.{scope}.{flag}.{data}.{access}({', '.join(pointers.values())}, i32 %v)"
        yield f"{head} {{\n{body}\n%r = xor i32 %x, %y\nret i32 %r\n}}\n"


def is_kept(body, *, waits):
    """Registers may happen to order the two, so only the edges through memory count."""
    accesses = (index for index, step in enumerate(body.steps) if step.instruction.effects.is_ordered_access)
    first, second = (index for index in accesses if not body.steps[index].instruction.traits & {"cache", "wait"})
    graph = nx.DiGraph((each.before, each.after) for each in body.dependences() if each.via in ("memory", "completion"))
    if not {first, second} <= graph.nodes.keys() or not nx.has_path(graph, first, second):
        return False
    if not waits or all(body.steps[each].instruction.effects.space == "ds" for each in (first, second)):
        return True  # LDS serves a wave's accesses in order, so that wait adds nothing
    written = {each.counter for each in body.retired if each.operation == first and each.wait < second}
    awaited = (each for each in body.memory.awaited if each.operation == first)
    return written <= {each.counter for each in awaited if nx.has_path(graph, each.follower, second)}


@pytest.mark.parametrize("target", [each for each in TARGETS if each not in ALIKE])
def test_the_order_and_the_waits_are_kept(target):
    machine = load_machine(target)
    text = llc22().run("".join(functions()), ".ll", ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}"])
    lost = []
    for function in parse_assembly(text, "k.s").functions:
        steps = [make_step(each, machine, 0) for each in function.statements]
        # There the acquire alone compiles to no wait, so this one is only for the result.
        waits = not (machine.isa.workgroup_acquire == "order" and function.name.startswith("acquire_used.workgroup"))
        lost += [] if is_kept(Body(steps, machine.isa, function.modes, False), waits=waits) else [function.name]
    assert not lost
