"""A real compiler's flags as parameters to tune."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from optsched.apply.mir.llvm_orders import following
from optsched.core.errors import InputError
from optsched.core.region import Order, Region
from optsched.formats.files import read_text
from optsched.formats.mir import parse_mir
from optsched.inputs.options import LoadOptions
from optsched.inputs.toolchain import Toolchain
from optsched.llvm.columns import COEXEC, Column, has_coexec, refusal
from optsched.llvm.compiler import INSTALL_ADVICE, Compiler, run_together
from optsched.llvm.ir import TO_MIR, compile_ir
from optsched.llvm.mir_runs import Places, tagged
from optsched.llvm.orders import scheduled
from optsched.parameters import Parameter

LEFT_OUT = ""  # the choice of giving no flag
STEPS = 10  # in a range
STRATEGIES = (
    *(f"-amdgpu-sched-strategy={each}" for each in ("max-ilp", "max-memory-clause", "iterative-ilp")),
    *(f"-misched=gcn-{each}" for each in ("max-occupancy", "iterative-minreg")),
    COEXEC,
)
BEFORE_ALLOCATION = (
    "-amdgpu-schedule-metric-bias=0,100",
    "-amdgpu-schedule-relaxed-occupancy",
    "-amdgpu-use-amdgpu-trackers",
    "-amdgpu-disable-unclustered-high-rp-reschedule",
    "-amdgpu-disable-clustered-low-occupancy-reschedule",
    "-misched-prera-direction=topdown,bottomup",
    "-misched-cluster=false",
    "-misched-cyclicpath=false",
)
# These leave the order that the machine scheduler gives as it is.
AFTER_ALLOCATION = (
    "-enable-post-misched=false",
    "-misched-postra-direction=bottomup,bidirectional",
    "-amdgpu-max-memory-clause=1",
)
_FLAG = re.compile(r"--?(?P<name>[A-Za-z][\w.-]*)(=(?P<values>\S+))?")
_RANGE = re.compile(r"(-?\d{1,9})\.\.(-?\d{1,9})")


@dataclass(frozen=True)
class Flags:
    """Each parameter has flags of which at most one is given."""

    compiler: Compiler
    choices: Mapping[str, tuple[str, ...]]
    column: Column  # as the user gives it
    notes: tuple[str, ...] = ()

    @property
    def parameters(self) -> list[Parameter]:
        literal: Any = Literal  # its members are not known until now
        return [Parameter(name, LEFT_OUT, literal[(LEFT_OUT, *each)], ()) for name, each in self.choices.items()]

    @property
    def identity(self) -> object:
        return str(self.compiler), self.column.flags, self.choices

    @property
    def reader(self) -> Compiler:
        """The compiler with all the user's flags."""
        return self.column._replace(compiler=self.compiler).whole_compiler

    def column_with(self, values: Mapping[str, str]) -> Column:
        """A chosen flag takes the place of the user's own for the same option."""
        chosen = Column("", tuple(flag for name in self.choices if (flag := values.get(name))))
        own = chosen.without_rival_flags(replace(self.compiler, flags=self.column.flags))
        return self.column._replace(flags=own.with_own_flags(chosen.flags))

    def orders(self, values: Mapping[str, str], regions: Sequence[Region]) -> "_Orders":
        """The compiler as a strategy for these regions, which it has read from IR or MIR."""
        files = {each.origin.file: each for each in regions}
        jobs = [partial(self._places, self.column_with(values), each) for each in files.values()]
        return _Orders(dict(zip(files, run_together(jobs), strict=True)))

    def _places(self, column: Column, region: Region) -> Places:
        path, is_ir = Path(region.origin.file), TO_MIR in region.origin.flags
        if region.llvm is None or not (is_ir or path.is_file()):
            raise InputError(f"a compiler cannot schedule {region.name}; give MIR or LLVM IR")
        text = compile_ir(path, [self.reader], region.target).mir if is_ir else read_text(path)
        mir = parse_mir(text, path)
        return scheduled(mir, tagged(mir), region.target, column, replace(self.compiler, cache=None))


@dataclass(frozen=True)
class _Orders:
    places: Mapping[str, Places]  # by file

    def order(self, region: Region) -> Order:
        return following(region, self.places[region.origin.file])


def flags_of(loading: LoadOptions, given: Sequence[str], *, compiled: bool) -> Flags:
    """The user's flags, or else those of LLVM's scheduling flags that the one real compiler of `loading` has."""
    toolchain = Toolchain(loading)
    [column] = toolchain.columns
    if not (compiler := column.compiler or next(iter(toolchain.compilers), None)):
        raise InputError(f"{column.name} is a real compiler's scheduler, and no LLVM is at hand. {INSTALL_ADVICE}")
    if said := refusal(compiler, column.flags):
        raise InputError(f"{compiler} does not run: {said}")
    choices: dict[str, tuple[str, ...]] = {} if given else {"strategy": STRATEGIES}
    for name, flags in map(_parsed, given or (*BEFORE_ALLOCATION, *AFTER_ALLOCATION * compiled)):
        choices[name] = tuple(dict.fromkeys([*choices.get(name, ()), *flags]))

    def lacking(flag: str) -> str:
        return "it has no coexec" if flag == COEXEC and not has_coexec(compiler) else refusal(compiler, [flag])

    every = [flag for flags in choices.values() for flag in flags]
    answers = zip(every, run_together([partial(lacking, each) for each in every]), strict=True)
    refused = {flag: said for flag, said in answers if said}
    for flag, said in refused.items() if given else ():
        raise InputError(f"{compiler} refuses {flag}: {said}")
    kept = {name: tuple(each for each in flags if each not in refused) for name, flags in choices.items()}
    notes = [f"Not searched, as this compiler lacks them: {' '.join(refused)}"] * bool(refused)
    return Flags(compiler, {name: flags for name, flags in kept.items() if flags}, column, tuple(notes))


def _parsed(text: str) -> tuple[str, list[str]]:
    """From `-NAME`, `-NAME=A,B` or `-NAME=LOW..HIGH`."""
    if not (found := _FLAG.fullmatch(text)):
        raise InputError(f"--flag {text}: expected -NAME, -NAME=A,B or -NAME=LOW..HIGH")
    name = found["name"]
    if found["values"] is None:
        return name, [f"-{name}"]
    values: list[object] = []
    for part in found["values"].split(","):
        low, high = map(int, ends.groups()) if (ends := _RANGE.fullmatch(part)) else (0, 0)
        if not part or low > high:
            raise InputError(f"--flag {text}: it has an empty value or an empty range")
        values += [low + (high - low) * step // STEPS for step in range(STEPS + 1)] if ends else [part]
    return name, [f"-{name}={value}" for value in values]
