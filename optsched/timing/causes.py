"""What a cycle is spent on, in the words of every report: for an order, for one wave and for a CU."""

from typing import Literal, get_args

# Where several hold, the first is charged: an operand is late only in cycles when the machine could have taken it.
OrderCause = Literal[
    "unit busy", "window closed", "operand latency", "wait", "left idle", "LDS queue full", "memory queue full"
]
# Final code says what each wait is for, has padding, and shares its CU.
CodeCause = Literal[
    "issuing",
    "wait instructions",
    "s_nop",
    "hints",
    "taken branch",
    "waiting for LDS",
    "waiting for memory",
    "waiting for scratch",
    "waiting for scalar loads",
    "barriers",
    "other waves",
]
Cause = OrderCause | CodeCause

ORDER_CAUSES: tuple[OrderCause, ...] = get_args(OrderCause)
CAUSES: tuple[Cause, ...] = (*ORDER_CAUSES, *get_args(CodeCause))
# Compiled code names a cause by its place in `CAUSES`.
NUMBER: dict[Cause, int] = {cause: number for number, cause in enumerate(CAUSES)}
QUEUE_CAUSES: tuple[OrderCause, OrderCause] = ("LDS queue full", "memory queue full")
PADDING: tuple[Cause, ...] = ("wait instructions", "s_nop", "hints")
BUSY: tuple[Cause, ...] = ("issuing", *PADDING)
