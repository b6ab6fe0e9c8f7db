"""The main loops of an f16 GEMM and of flash attention, as one wave runs them, on 16x16 tiles."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product

from optsched.core.errors import InputError
from optsched.core.region import Region
from optsched.generators.builder import Builder, Variable
from optsched.isa import load_isa
from optsched.machine import TARGETS, Machine, is_supported, load_machine

_LDS_ADDRESS, _GLOBAL_OFFSET = Variable("lds"), Variable("offset")
_BUFFER, _STEP = Variable("buffer", 4, "sgpr"), Variable("step", 1, "sgpr")


def gemm(
    m: int = 4, n: int = 4, k: int = 2, *, unroll: int = 1, loop: bool = False, machine: Machine | str = "gfx950"
) -> Region:
    """`unroll` steps of a double-buffered GEMM, each with m x n x k matrix instructions on m x n accumulators.

    With `loop`, the region is a loop's body, and is timed in steady state.
    """
    code = _Kernel(machine, m=m, n=n, k=k, unroll=unroll)
    for _ in range(unroll):
        with code.prefetching((m + n) * k):
            for _ in range(k):
                rows, columns = [code.fragment(f"a{i}") for i in range(m)], [code.fragment(f"b{j}") for j in range(n)]
                for i, j in product(range(m), range(n)):
                    total = [Variable(f"c{i}_{j}", code.dialect.accumulator)]
                    code.emit(code.dialect.matrix, total, rows[i] + columns[j], total)
    return code.region(f"gemm_{m}x{n}x{k}_unroll{unroll}", loop)


def attention(
    queries: int = 1,
    keys: int = 2,
    depth: int = 2,
    *,
    unroll: int = 1,
    loop: bool = False,
    machine: Machine | str = "gfx950",
) -> Region:
    """`unroll` steps of flash attention: scores, an online softmax, and the product with the values.

    `queries` counts tiles of 16 rows; `keys` and the head's `depth` count steps of the matrix instruction's K.
    """
    code = _Kernel(machine, queries=queries, keys=keys, depth=depth, unroll=unroll)
    dialect = code.dialect
    fragment_width = dialect.reads * dialect.read_width
    tiles = 2 * fragment_width // dialect.accumulator  # of f32 results, which pack into one f16 fragment

    def tile(name: str) -> list[Variable]:
        return [Variable(f"{name}.{lane}") for lane in range(dialect.accumulator)]

    scores = [[tile(f"s{row}_{key}") for key in range(keys * tiles)] for row in range(queries)]
    outputs = [[tile(f"o{row}_{column}") for column in range(depth * tiles)] for row in range(queries)]
    for _ in range(unroll):
        with code.prefetching(2 * keys * depth * tiles):
            for key, step in product(range(keys * tiles), range(depth)):
                fragment = code.fragment("k")
                for row in range(queries):
                    query, total = Variable(f"q{row}_{step}", fragment_width), scores[row][key]
                    code.emit(dialect.matrix, total, [*fragment, query], total if step else ())
            weights = [code.softmax(row, _joined(scores[row]), _joined(outputs[row])) for row in range(queries)]
            for key, column in product(range(keys), range(depth * tiles)):
                fragment = code.fragment("v")
                for row in range(queries):
                    packed, total = weights[row][key * fragment_width :][:fragment_width], outputs[row][column]
                    code.emit(dialect.matrix, total, fragment + packed, total)
    return code.region(f"attention_{queries}x{keys}x{depth}_unroll{unroll}", loop)


def _joined(tiles: list[list[Variable]]) -> list[Variable]:
    return [lane for tile in tiles for lane in tile]


class _Kernel(Builder):
    def __init__(self, machine: Machine | str, **sizes: int) -> None:
        for name, size in sizes.items():
            if size < 1:
                raise InputError(f"{name} must be at least 1, not {size}")
        super().__init__(load_machine(None, machine) if isinstance(machine, str) else machine)
        if not is_supported(self.machine.target) or self.machine.isa.generator is None:
            able = ", ".join(each for each in TARGETS if load_isa(each).generator)
            raise InputError(f"kernels can be generated for {able}, not {self.machine.target}")
        self.dialect = self.machine.isa.generator

    def fragment(self, name: str) -> list[Variable]:
        """Read one operand of a matrix instruction from LDS."""
        parts = [Variable(f"{name}.{part}", self.dialect.read_width) for part in range(self.dialect.reads)]
        for part in parts:
            self.emit(self.dialect.lds_read, [part], [_LDS_ADDRESS])
        return parts

    @contextmanager
    def prefetching(self, fragments: int) -> Iterator[None]:
        """Around one step, move the next step's fragments to LDS's other buffer. Each wave of a pair moves half."""
        registers = fragments * self.dialect.reads * self.dialect.read_width // 2
        staged = [Variable(f"next{index}", 4) for index in range(max(1, registers // 4))]
        for each in staged:
            self.emit("BUFFER_LOAD_DWORDX4_OFFEN", [each], [_GLOBAL_OFFSET, _BUFFER, _STEP])
        self.emit("S_ADD_I32", [_STEP], [_STEP])
        yield
        self.emit("V_XOR_B32_e32", [_LDS_ADDRESS], [_LDS_ADDRESS])
        for each in staged:
            self.emit("DS_WRITE_B128_gfx9", [], [_LDS_ADDRESS, each])
        for op in self.dialect.barrier:
            self.barrier(op)

    def softmax(self, row: int, scores: list[Variable], outputs: list[Variable]) -> list[Variable]:
        """Update a row's running maximum and sum, rescale its outputs, and give its weights packed as f16."""
        most, total, highest, scale = (Variable(f"{name}{row}") for name in ("max", "sum", "highest", "scale"))
        pairs = list(zip(scores[::2], scores[1::2], strict=True))
        for index, pair in enumerate(pairs):
            self._compute("V_MAX3_F32_e64", highest, highest if index else most, *pair)
        self._compute("V_EXP_F32_e32", scale, self._compute("V_SUB_F32_e32", scale, most, highest))
        self._compute("V_MOV_B32_e32", most, highest)
        for each in (total, *outputs):
            self._compute("V_MUL_F32_e32", each, each, scale)
        for score in scores:
            self._compute("V_EXP_F32_e32", score, self._compute("V_SUB_F32_e32", score, score, highest))
            self._compute("V_ADD_F32_e32", total, total, score)
        return [
            self._compute("V_CVT_PKRTZ_F16_F32_e64", Variable(f"p{row}.{index}"), *pair)
            for index, pair in enumerate(pairs)
        ]

    def _compute(self, op: str, result: Variable, *sources: Variable) -> Variable:
        self.emit(op, [result], sources)
        return result
