"""The corpus's stored regions under the user's options, and when its kernels have to be compiled instead."""

from functools import cache

from optsched.core.region import Region
from optsched.core.validation import validate
from optsched.corpus.kernel import Kernel
from optsched.corpus.stored import function_regions
from optsched.inputs.adjust import as_chosen
from optsched.inputs.options import LoadOptions
from optsched.inputs.toolchain import Toolchain
from optsched.machine import load_machine
from optsched.program.retime import retime
from optsched.running.cache import digest


def needs_compiling(options: LoadOptions, toolchain: Toolchain) -> bool:
    """Whether the options ask for something that is not stored: other regions, other orders or compiled code."""
    if options.compilers or options.programs or options.all_regions or options.through or options.skip:
        return True
    return bool((options.llc or options.other_waves) and toolchain.compilers)


def stored_regions(kernel: Kernel, options: LoadOptions) -> list[Region]:
    """They follow the machine's tables, even if those have been edited since."""
    stored = function_regions(kernel.function)
    regions = stored.kernels[kernel.name]
    if stored.tables[kernel.target] != tables_digest(kernel.target):
        regions = [validate(retime(each, load_machine(kernel.target))) for each in regions]
    return [as_chosen(each, options) for each in regions]


@cache
def tables_digest(target: str) -> str:
    return digest(load_machine(target).to_toml())
