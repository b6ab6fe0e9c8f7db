import json
import random
import re
from pathlib import Path

import pytest
from support.random_regions import random_region, with_queues
from support.tiny_regions import two_loads

from optsched.core import validation
from optsched.core.errors import InputError
from optsched.core.region import MAX_INSTRUCTIONS, MAX_TIMINGS, Edge, Instruction, Region, Timing, Value
from optsched.formats import files
from optsched.formats.json_text import json_text
from optsched.formats.region_file import parse_region, read_region, region_text

PATH = Path("some.json")
CLEAN = json_text(two_loads(), expand=2)
MARKER = {"slot": "none", "issue": 0, "latency": 0}
VALU = {"slot": "valu", "issue": 1, "latency": 1}


def refusal(text):
    with pytest.raises(InputError) as caught:
        parse_region(text, PATH)
    assert caught.value.file == PATH
    return caught.value


@pytest.mark.parametrize("loop", [False, True])
def test_a_written_region_reads_back_the_same(loop):
    for seed in range(150):
        region = random_region(seed, loop=loop)
        region = with_queues(region, seed) if seed % 3 == 0 else region
        assert parse_region(region_text(region), PATH) == region


@pytest.mark.parametrize(
    ("queue", "holds", "cause"),
    [
        ({"depth": 0}, {}, "queues.lds: the depth must be from 1"),
        ({"depth": 8, "sharers": 0}, {}, "sharers must be from 1"),
        ({"depth": 8}, {"queued": {"lds": 0}}, "queued.lds: the cycles must be from 1"),
        ({"depth": 8}, {"queued": {"vmem": 4}}, "vmem has no entry in `queues`"),
        ({"depth": 8}, {"units": {"lds": 4}}, "belongs in `queued`"),
        ({"depth": 8}, {"slot": "none", "issue": 0, "queued": {"lds": 4}}, "a marker"),
    ],
)
def test_a_bad_queue_is_refused(queue, holds, cause):
    data = json.loads(region_text(Region(name="", instructions=())))
    data |= {"queues": {"lds": queue}, "opcodes": {"READ": {"slot": "ds", "issue": 1, "latency": 9} | holds}}
    with pytest.raises(InputError, match=cause):
        parse_region(json.dumps(data), PATH)


def test_the_file_has_one_record_to_a_line_and_no_key_left_to_a_default():
    region = random_region(1, 40)
    lines = [line.strip().rstrip(",") for line in region_text(region).splitlines()]
    assert all(json.dumps(edge) in lines for edge in region.edges)
    assert sum(line.startswith('{"op"') for line in lines) == 40
    assert {"limits", "opcodes", "values", "edges"} <= json.loads(region_text(Region(name="", instructions=()))).keys()


@pytest.mark.parametrize(
    ("place", "item", "cause"),
    [
        (("edges", 1), [1, 0, "order", 77], "closes a cycle: 1 -> 0 -> 1"),
        (("edges", 1), [2, 2, "order", 77], "closes a cycle: 2 -> 2"),
        (("edges", 1), [3, 0, "order", 77], "points backward"),
        (("edges", 1), [2, 77, "data", 1], "no instruction 77"),
        (("edges", 1), [-77, 3, "data", 1], "no instruction -77"),
        (("edges", 1), [2, 3, "data", -77], "latency must be from 0"),
        (("edges", 1), [2, 3, "data", 7777777777777777777777], "latency must be from 0"),
        (("edges", 1), [2, 3, "data", 77.5], "Expected `int`"),
        (("edges", 1), [2, 3, "weak77", 1], "Invalid enum value"),
        (("instructions", 2), {"op": "V_77"}, "V_77 has no entry"),
        (("instructions", 2), {"op": "V_ADD_F32_e32", "defs": [77]}, "no value 77"),
        (("instructions", 2), {"op": "V_ADD_F32_e32", "uses": [-77]}, "no value -77"),
        (("instructions", 2), {"op": "V_ADD_F32_e32", "defs": [0], "line": 77}, r"\(%a\) is written twice"),
        (("instructions", 1), {"op": "V_ADD_F32_e32", "uses": [0, 0], "line": 77}, "listed twice"),
        (("instructions", 2), {"op": "V_ADD_F32_e32", "uses": [0], "line": 77}, "no path of edges"),
        (("instructions", 1), {"op": "V_ADD_F32_e32", "uses": [2], "line": 77}, "no path of edges"),
        (("instructions", 1), {"op": "V_ADD_F32_e32", "defs": [1], "uses": [1], "line": 77}, "no path of edges"),
        (("instructions", 1), {"op": "77", "timing": MARKER, "uses": [0]}, "no `defs` or `uses`"),
        (("values", 2), {"name": "77", "file": "vgpr", "width": 0}, "width must be from 1"),
        (("values", 2), {"name": "77", "file": "xgpr", "width": 1}, "xgpr"),
        (("opcodes", "77"), MARKER | {"slot": "valu"}, "a marker"),
        (("opcodes", "77"), MARKER | {"units": {"lds": 1}}, "a marker"),
        (("opcodes", "77"), MARKER | {"window": {"ds": "0"}}, "a marker"),
        (("opcodes", "77"), VALU | {"issue": -1}, "must be from 0"),
        (("opcodes", "77"), VALU | {"units": {"lds": -1}}, "must be from 0"),
        (("opcodes", "77"), VALU | {"window": {"none": "0"}}, "class `none`"),
        (("opcodes", "77"), VALU | {"window": {"ds": "0x1"}}, "only the characters"),
        (("opcodes", "77"), VALU | {"window": {"ds": "0" * 63}}, "number of stages"),
        (("opcodes", "77"), {"slot": "valu", "issue": 1}, "missing required field `latency`"),
        (("limits", "vector"), -77, "limit must be from 0"),
        (("limits", "vectors"), 77, "vectors"),
        (("loop",), {"branch": -77}, "must be from 0"),
        (("loop",), {"carried": [[1, 0, "data", 77, 0]]}, "distance must be from 1"),
        (("loop",), {"carried": [[1, 77, "data", 1, 1]]}, "no instruction 77"),
        (("llvm",), {"costs": [], "cost_of": [77], "edges": []}, "does not fit the 4 instructions"),
        (("format",), "optsched-region/77", "later release"),
    ],
)
def test_a_fault_is_named_with_its_line(place, item, cause):
    data = two_loads()
    (data[place[0]] if len(place) > 1 else data)[place[-1]] = item
    text = json_text(data, expand=2)
    error = refusal(text)
    assert re.search(cause, error.cause)
    assert "77" in text.splitlines()[error.line - 1]


def test_a_markers_edges_have_no_latency():
    data = two_loads()
    data["instructions"][0] = {"op": "MARK", "timing": MARKER}
    assert "must have latency 0" in refusal(json.dumps(data)).cause


def test_reachability_agrees_with_a_graph_library(monkeypatch):
    import networkx

    monkeypatch.setattr(validation, "_WRITERS_AT_ONCE", 2)
    verdicts = set()
    for seed in range(300):
        rng, region = random.Random(seed), random_region(seed, 12)
        more = [Edge(i, j, "order", 0) for j in range(12) for i in range(j) if rng.random() < 0.75]
        region = region.replace(edges=tuple(more))
        graph = region.graph()
        writer = {value: i for i, each in enumerate(region.instructions) for value in each.defs}
        reads = [(writer[v], i) for i, each in enumerate(region.instructions) for v in each.uses if v in writer]
        sound = all(networkx.has_path(graph, *pair) for pair in reads)
        verdicts.add(sound)
        if sound:
            validation.validate(region)
        else:
            with pytest.raises(InputError, match="no path"):
                validation.validate(region)
    assert verdicts == {True, False}


def test_a_long_chain_whose_reads_are_all_indirect_is_accepted():
    size = 10_000
    chain = Region(
        name="chain",
        opcodes={"OP": Timing("valu", 1, 1)},
        values=(Value("v", "vgpr", 1),) * size,
        instructions=tuple(Instruction("OP", (i,), (i // 2,) if i else ()) for i in range(size)),
        edges=tuple(Edge(i, i + 1, "order", 0) for i in range(size - 1)),
    )
    assert validation.validate(chain) == chain


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN.replace("\n", " \t\n\n"),
        "// a note\n" + CLEAN.replace(",\n", ', // it\'s "fine"\n'),
        "# a note\n/* and\nanother */" + CLEAN,
        CLEAN.replace("\n  ]", ",\n  ]"),
        json.dumps(two_loads(author={"unknown": ["keys"]}), sort_keys=True),
    ],
)
def test_a_file_as_editors_save_it_gives_the_same_region(saved, tmp_path):
    path = tmp_path / "my région.json"
    path.write_bytes(saved.encode())
    assert read_region(path) == parse_region(CLEAN, PATH)


def test_what_looks_like_a_comment_inside_a_string_stays():
    name = 'a // b /* " # ,]'
    assert parse_region("// note\n" + json.dumps(two_loads(name)), PATH).name == name


def test_a_file_cut_short_anywhere_is_refused():
    for length in range(len(CLEAN.rstrip())):
        refusal(CLEAN[:length])
    assert "cut short" in refusal(CLEAN[:300]).cause


def test_damage_gives_a_region_or_an_input_error():
    rng, refused = random.Random(0), 0
    pieces = [*'{}[],:"-\\\n', "null", "1e9", "true", "9" * 30, "\\ud800", "/*", "0", "3"]
    for _ in range(1500):
        start = rng.randrange(len(CLEAN))
        try:
            parse_region(CLEAN[:start] + rng.choice(pieces) + CLEAN[start + rng.randrange(3) :], PATH)
        except InputError as error:
            refused += 1
            assert error.line
    assert 500 < refused < 1500


def test_limits(tmp_path, monkeypatch):
    many = two_loads(instructions=[{"op": "V_ADD_F32_e32"}] * (MAX_INSTRUCTIONS + 1))
    assert "over the limit" in refusal(json.dumps(many)).cause
    varied = two_loads(instructions=[{"op": "X", "timing": VALU | {"issue": 1 + k}} for k in range(MAX_TIMINGS + 1)])
    assert "distinct timings" in refusal(json.dumps(varied)).cause
    assert "nested" in refusal('{"x": ' + "[" * 100_000 + "]" * 100_000 + "," + CLEAN[1:]).cause
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    (tmp_path / "big.json").write_text(CLEAN)
    with pytest.raises(InputError, match="over the limit"):
        read_region(tmp_path / "big.json")
