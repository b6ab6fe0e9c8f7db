"""Recompiles a kernel for Triton's stage hook, where a wave can be won or a spill removed."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from optsched.apply.assembly.options import SearchOptions
from optsched.apply.mir.files import recompile
from optsched.apply.mir.finish import AssemblyPass
from optsched.apply.mir.requirements import Requirements, ScoredKernel
from optsched.apply.result import Applied
from optsched.core.code import Launch
from optsched.core.errors import OptschedError
from optsched.final import score_assembly
from optsched.inputs.options import LoadOptions
from optsched.leftovers import temporary_folder
from optsched.llvm.columns import STOCK
from optsched.llvm.compiler import chosen_llc
from optsched.llvm.finishing import finish_ir
from optsched.llvm.ir import read_ir
from optsched.machine import load_machine
from optsched.solver.driver import warm_up
from optsched.solver.options import SolveOptions

_ENTRY_KEYS = ("shared", "num_warps", "enable_fp_fusion")
_NOT_FROM_ITS_IR = "another hook or a setting such as DISABLE_LLVM_OPT has changed its code, and that would be lost"


def recompiled(
    ir: str,
    shipped: str,
    metadata: Mapping[str, Any],
    solving: SolveOptions,
    options: SearchOptions,
    say: Callable[[str], None],
) -> tuple[str, Applied] | None:
    """None if there is no room to win, no compiler for it, or more to `shipped` than its IR says."""
    machine = load_machine(metadata["target"].arch)
    scores = score_assembly(shipped, machine, entry=Launch(metadata["num_warps"], metadata["shared"]))
    if not Requirements(machine, {each.name: ScoredKernel(each, 0) for each in scores}).has_room_to_win:
        return None
    warm_up(say)
    last_pass = AssemblyPass(LoadOptions(llc="none"), options, options.time_limit, say)  # Triton assembles it
    entry = {key: metadata[key] for key in _ENTRY_KEYS if key in metadata}
    with temporary_folder() as folder:
        for suffix, text in {"llir": ir, "amdgcn": shipped, "json": json.dumps(entry)}.items():
            Path(folder, f"kernel.{suffix}").write_text(text, encoding="utf-8")
        path, loading = Path(folder, "kernel.llir"), LoadOptions(target=machine.target, llc="triton")
        try:
            if finish_ir(read_ir(path, machine.target), STOCK, chosen_llc("triton")).assembly != shipped:
                raise OptschedError(_NOT_FROM_ITS_IR)
            return recompile(path, loading, solving, last_pass=last_pass)
        except OptschedError as error:
            say(f"optsched: {scores[0].name}: not recompiled: {' '.join(str(error).split())}")
            return None
