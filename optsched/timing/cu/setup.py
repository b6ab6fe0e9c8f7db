"""What the simulator needs besides the code: the figures of the CU, and the waves that run on it."""

from typing import NamedTuple

from optsched.core.code import SIMDS

KILOBYTE = 1024


class Figures(NamedTuple):
    """The parts of a CU that all its waves share. Times are in cycles. `_replace` changes any of them."""

    lds_queue: int  # accesses that can wait their turn without stalling a wave
    lds_share: float  # the LDS's time for each cycle of an instruction's hold; bank conflicts multiply it
    lds_bus: bool  # whether each pair of SIMDs sends its addresses and data to LDS over one bus
    memory_queue: int
    memory_share: float  # the address unit's time for each cycle of an instruction's hold
    address_cycles: float  # its time for a kilobyte of global memory, if that is longer
    bytes_in_flight: int  # 0 for no limit
    cached_latency: float  # from the address unit to the result, on an idle path
    streaming_latency: float
    scratch_latency: float
    cached_cycles: float  # for which a kilobyte holds the return path from memory
    streaming_cycles: float
    return_latency: float  # from the end of that hold to the result
    lone_wave: bool = False  # time it as a region is timed: a full memory queue delays issue, but no result

    def scaled(self, *, latency: float = 1, bandwidth: float = 1, queues: float = 1, conflicts: float = 1) -> "Figures":
        """With the assumed figures multiplied: memory's latencies and bandwidths, the queues and bank conflicts."""
        return self._replace(
            lds_queue=round(self.lds_queue * queues),
            lds_share=self.lds_share * conflicts,
            memory_queue=round(self.memory_queue * queues),
            address_cycles=self.address_cycles / bandwidth,
            cached_latency=self.cached_latency * latency,
            streaming_latency=self.streaming_latency * latency,
            scratch_latency=self.scratch_latency * latency,
            cached_cycles=self.cached_cycles / bandwidth,
            streaming_cycles=self.streaming_cycles / bandwidth,
            return_latency=self.return_latency * latency,
        )


class Waves(NamedTuple):
    """The waves on a CU. They go to its SIMDs in turn, one workgroup after another."""

    total: int
    in_workgroup: int
    ping_pong: bool = False  # the later half of each workgroup runs one barrier behind the earlier
    stagger: float = 1.0  # workgroups start spread over about so many iterations of one wave's issue cycles

    @property
    def on_busiest_simd(self) -> int:
        return -(-self.total // SIMDS)


ONE_WAVE = Waves(1, 1)
