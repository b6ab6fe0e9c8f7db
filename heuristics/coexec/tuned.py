"""Coexec with the parameters that `optsched tune` found. docs/coexec-changes.md explains them."""

from dataclasses import dataclass

from heuristics.coexec.strategy import Coexec


@dataclass(frozen=True)
class CoexecTuned(Coexec):
    """Keeps the register limits, then keeps the critical path moving, with latencies nearer the hardware's."""

    rules: tuple[str, ...] = (
        "limit", "path", "stall", "memory", "packed", "slot", "height", "enables", "excess", "resource"
    )  # fmt: skip
    revert: bool = False
    keep_limits: bool = True
    retries: int = 2
    critical_path: bool = True
    path_percent: int = 50
    prefer_height: bool = True
    packed_first: bool = True
    lds_latency: int = 10
    memory_latency: int = 120
    matrix_latency: int = 1
    lds_spacing: int = 5
    valu_to_memory: int = 3
    trans_issue: int = 2
    packed_waits_for_matrix: bool = True
    fences_wait_for_lds: bool = True
