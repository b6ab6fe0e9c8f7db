"""The registers live at a side's frontier, and what scheduling a candidate there would make of them."""

from abc import ABC, abstractmethod

from optsched.core.region import Region

VGPR, AGPR, SGPR, UNCOUNTED = range(4)
FILES = {"vgpr": VGPR, "agpr": AGPR, "sgpr": SGPR}


class Registers:
    """The region's values, grouped into the registers that a tracker counts.

    LLVM's generic tracker (`whole`) counts all of a partly live tuple. It counts no `av_*` register, and nothing that
    passes through the region unread. Its AMDGPU tracker counts exactly the parts that are live.
    """

    def __init__(self, region: Region, whole: bool) -> None:
        self.values, self.instructions = region.values, region.instructions
        self.readers, self.writer = region.readers, region.writers
        self.register = list(range(len(self.values)))  # named by its first value
        self.file = [FILES[value.file] for value in self.values]
        self.width = [value.width for value in self.values]
        self.counted = [bool(nodes) or value.live_out for value, nodes in zip(self.values, self.readers, strict=True)]
        if whole and region.llvm:
            first: dict[str, int] = {}
            self.register = [first.setdefault(value.name, index) for index, value in enumerate(self.values)]
            self.width = [region.llvm.tuples.get(value.name, 1) for value in self.values]
            read = {self.register[value] for value, nodes in enumerate(self.readers) if nodes}
            for name in first.keys() & region.llvm.either_bank:
                self.file[first[name]] = UNCOUNTED
            for value, register in enumerate(self.register):
                self.counted[value] &= value in self.writer or register in read
        self.reads = [self._by_register(each.uses) for each in self.instructions]
        self.writes = [self._by_register(each.defs) for each in self.instructions]

    def _by_register(self, values: tuple[int, ...]) -> dict[int, list[int]]:
        grouped: dict[int, list[int]] = {}
        for value in values:
            register = self.register[value]
            if self.counted[value] and self.file[register] != UNCOUNTED:
                grouped.setdefault(register, []).append(value)
        return grouped


class Tracker(ABC):
    """`pressure[file]` is live now, and `changes(nodes)[file][node]` is what a candidate would add."""

    def __init__(self, registers: Registers, live: list[int]) -> None:
        self.registers = registers
        self.pressure = [0] * 4
        self.live = [False] * len(registers.values)
        self.parts = [0] * len(registers.values)  # the live values of each register
        self._change = [[0] * len(registers.instructions) for _ in range(3)]
        self._known: set[int] = set()
        self._watchers: dict[int, list[int]] = {}  # for each register, the nodes whose known change depends on it
        for value in live:
            if registers.counted[value]:
                self._set(value, True)

    def changes(self, nodes: list[int]) -> list[list[int]]:
        if not self._known.issuperset(nodes):
            registers = self.registers
            for node in set(nodes) - self._known:
                change = [0, 0, 0]
                for register, sign in self._effects(node):
                    change[registers.file[register]] += sign * registers.width[register]
                self._change[VGPR][node], self._change[AGPR][node], self._change[SGPR][node] = change
                self._known.add(node)
                for register in (*registers.reads[node], *registers.writes[node]):
                    self._watchers.setdefault(register, []).append(node)
        return self._change

    @abstractmethod
    def schedule(self, node: int) -> None: ...

    @abstractmethod
    def _effects(self, node: int) -> list[tuple[int, int]]:
        """The registers that the node would make live (1) or free (-1)."""

    def _set(self, value: int, live: bool) -> None:
        if self.live[value] != live:
            register, step = self.registers.register[value], 1 if live else -1
            self.live[value] = live
            self.parts[register] += step
            if self.parts[register] == int(live):
                self.pressure[self.registers.file[register]] += step * self.registers.width[register]
            self._forget(register)

    def _forget(self, register: int) -> None:
        self._known.difference_update(self._watchers.pop(register, ()))


class TopTracker(Tracker):
    def __init__(self, registers: Registers) -> None:
        super().__init__(registers, [value for value in range(len(registers.values)) if value not in registers.writer])
        pairs = zip(registers.values, registers.readers, strict=True)
        self.readers_left = [len(readers) + value.live_out for value, readers in pairs]

    def schedule(self, node: int) -> None:
        for register, values in self.registers.reads[node].items():
            for value in values:
                self.readers_left[value] -= 1
                if self.readers_left[value] == 0:
                    self._set(value, False)
                elif self.readers_left[value] == 1:
                    self._forget(register)
        for values in self.registers.writes[node].values():
            for value in values:
                self._set(value, True)

    def _effects(self, node: int) -> list[tuple[int, int]]:
        # As in LLVM, a register that is read for the last time and written again counts as freed.
        parts, left = self.parts, self.readers_left
        effects = [(register, 1) for register in self.registers.writes[node] if not parts[register]]
        for register, values in self.registers.reads[node].items():
            if parts[register] == sum(left[value] == 1 for value in values):
                effects.append((register, -1))
        return effects


class BottomTracker(Tracker):
    def __init__(self, registers: Registers) -> None:
        super().__init__(registers, [index for index, value in enumerate(registers.values) if value.live_out])

    def schedule(self, node: int) -> None:
        for live, operands in ((False, self.registers.writes), (True, self.registers.reads)):
            for values in operands[node].values():
                for value in values:
                    self._set(value, live)

    def _effects(self, node: int) -> list[tuple[int, int]]:
        parts, reads = self.parts, self.registers.reads[node]
        effects = [(register, 1) for register in reads if not parts[register]]
        for register, values in self.registers.writes[node].items():
            if parts[register] == len(values) and register not in reads:
                effects.append((register, -1))
        return effects


def over_limit(tracker: Tracker, nodes: list[int], file: int, limit: int) -> list[int]:
    """For each candidate, 0 if it would leave the file under the limit, and otherwise more the further over."""
    change, room = tracker.changes(nodes)[file], limit - tracker.pressure[file] - 1
    return [change[node] - room if change[node] > room else 0 for node in nodes]


def in_excess(tracker: Tracker, nodes: list[int], limits: dict[int, int], look_ahead: int) -> list[int] | None:
    """`over_limit` for the first file that is near its limit, since LLVM watches one at a time."""
    for file, limit in limits.items():
        if tracker.pressure[file] + (0 if file == SGPR else look_ahead) >= limit:
            return over_limit(tracker, nodes, file, limit)
    return None
