"""No report claims a bound, a proof or "cannot fit" that the stock compiler beats."""

import json
import re

import msgspec
import pytest
from support.command_line import optsched as cli
from support.compiled_oracle import check
from support.compilers import CASES, llc22, triton
from support.crowded_mir import TARGETS, crowded_mir

import optsched
from optsched.core.queues import behind_queues

QUICK = "--time-limit=0.1", "--workers=1", "--deterministic"
PACKED_FINAL = 74  # the cycles of llc-22's final loop


def both(*arguments):
    """The one region's JSON, and the table on one line."""
    run = cli(*arguments, "--format=json")
    [region] = run.json["regions"]
    return region, " ".join(optsched.render(msgspec.json.decode(run.out, type=optsched.Results)).split())


def step(region, waves):
    return next(each for each in region["steps"] if each["waves"] == waves)


def as_released(path, folder, **options):
    """The region file that release 0.1.0 wrote, which has none of the later keys."""
    [region] = optsched.load(path, **options)
    optsched.save(behind_queues(region, {}), folder / "old.json")
    data = json.loads((folder / "old.json").read_text())
    data.pop("split_files", None)
    for each in (*data["values"], *data["instructions"]):
        each.pop("recomputable", None), each.pop("freedom", None)
        if each.get("name") in data["llvm"].get("either_bank", ()):
            each["file"] = "vgpr"
    (folder / "old.json").write_text(json.dumps(data))
    return folder / "old.json"


@pytest.fixture(params=["mir", "released"])
def agpr(request, tmp_path):
    mir = CASES / "agpr.mir"
    if request.param == "released":
        return as_released(mir, tmp_path, target="gfx942"), "--target=gfx942"
    return mir, "--target=gfx942"


@pytest.mark.parametrize("limit", ["--max-vector=512", "--waves=1", "--max-vector=128"])
def test_the_split_between_the_files_moves_with_the_limit(agpr, limit):
    region, table = both("solve", *agpr, limit)
    assert region["solutions"]["cycles"]["value"] == 296 and "296 proved" in table
    assert region["limits"]["vgpr"] + region["limits"]["agpr"] == region["limits"]["vector"]


def test_a_limit_past_every_register_caps_neither_file(agpr):
    assert optsched.load(agpr[0], target="gfx942", max_vector=9999)[0].limits == {"vector": 9999}


def test_a_frontier_is_not_capped_by_the_split_at_its_own_limit(agpr):
    region, table = both("frontier", *agpr, "--workers=1")
    assert [step(region, waves)["solution"]["value"] for waves in (8, 1)] == [438, 296]
    assert "8 waves (64 registers): fits in 438 cycles, which is 48.0% more" in table


def test_limits_on_each_file_that_someone_chose_stay(tmp_path):
    path = as_released(CASES / "agpr.mir", tmp_path, target="gfx942")
    assert optsched.solve(optsched.load(path)[0]).value == 438
    data = json.loads(path.read_text())
    for limits in ({"vector": 64, "vgpr": 40}, {"vector": 64, "vgpr": 40, "agpr": 4}, {"vgpr": 3, "agpr": 61}):
        path.write_text(json.dumps(data | {"limits": limits}))
        assert optsched.load(path, max_vector=512)[0].limits == limits | {"vector": 512}
    assert optsched.solve(optsched.load(path)[0]).status == "infeasible"


@pytest.mark.parametrize("released", [False, True])
def test_an_av_value_lives_in_either_file(tmp_path, released):
    path = as_released(CASES / "av_infeasible.mir", tmp_path) if released else CASES / "av_infeasible.mir"
    region, table = both("frontier", path, "--waves=1", *QUICK)
    assert step(region, 1)["solution"]["value"] and not step(region, 1)["needs"]
    assert step(region, 2)["solution"]["status"] == "infeasible"
    assert "1 wave (512 registers): fits in" in table
    held = cli("solve", path, "--waves=1", *QUICK, "--format=json").json["regions"][0]["solutions"]["cycles"]
    assert held["registers"]["vgpr"] <= 256 and held["registers"]["vector"] == 277


def test_more_vgprs_than_a_wave_can_address_fit_by_moves(tmp_path):
    (tmp_path / "k.mir").write_text((CASES / "av_infeasible.mir").read_text().replace(":av_", ":vreg_"))
    region, table = both("frontier", tmp_path / "k.mir", "--waves=1", *QUICK)
    assert step(region, 1)["needs"] == ["file-move"]
    assert "if LLVM moves values between VGPRs and AGPRs" in table


@pytest.mark.parametrize("options", [["--waves=8"], []])
def test_constants_that_llvm_sinks_past_a_loop_do_not_cost_it_a_wave(options):
    region, table = both("frontier", CASES / "remat.mir", *options)
    assert (step(region, 8)["solution"]["value"], step(region, 8)["needs"]) == (20, ["rematerialisation"])
    assert not step(region, 7)["needs"]
    assert (region["rematerialised"], region["frontier"]["fewest_registers"]["lower_bound"]) == (6, 2)
    assert "8 waves (64 registers): fits in 20 cycles, at no cost, if LLVM rematerialises" in table
    assert "cannot fit" not in table


def test_an_imported_region_gives_its_sources_results_under_any_limit(tmp_path):
    optsched.save(optsched.load(CASES / "remat.mir")[0], tmp_path / "k.json")
    for options in ({}, {"waves": 7}, {"max_vector": 30}):
        assert optsched.load(tmp_path / "k.json", **options) == optsched.load(CASES / "remat.mir", **options)


def test_a_value_is_recomputed_only_from_sources_that_stay_live(tmp_path):
    def variant(source):
        text = re.sub(r"V_MOV_B32_e32 (\d+)", rf"V_XOR_B32_e32 \1, {source}", (CASES / "remat.mir").read_text())
        copies = "".join(f"    %{number}:vgpr_32 = COPY $vgpr0\n" for number in (3, 4))
        text = text.replace("    %1:sreg_32 = COPY", copies + "    %1:sreg_32 = COPY")
        (tmp_path / "k.mir").write_text(text.replace("S_ENDPGM 0", "S_ENDPGM 0, implicit %3"))
        return optsched.solve(optsched.load(tmp_path / "k.mir", waves=8)[0]).status

    # %3 outlives the loop, %4 dies before it, and the loop changes %0.
    assert [variant(source) for source in ("%3", "%4", "%0")] == ["optimal", "infeasible", "infeasible"]


def test_a_fit_that_needs_recomputing_in_the_loop_is_neither_promised_nor_denied(tmp_path):
    head, loop, tail = re.split(r"(?=  bb\.[12]:)", (CASES / "remat.mir").read_text())
    uses = "".join(re.findall(r"    %0:vgpr_32 = V_MUL_LO.*\n", tail))
    text = head + loop.replace("    %1:sreg_32", uses + "    %1:sreg_32") + tail.replace(uses, "")
    (tmp_path / "k.mir").write_text(text)
    region, table = both("solve", tmp_path / "k.mir", "--max-vector=40")
    solution = region["solutions"]["cycles"]
    assert (solution["status"], solution["by_reordering"]) == ("unknown", "infeasible")
    assert "No order fits the limits as the code stands, but one may if LLVM rematerialises" in table


def test_a_real_compilers_row_is_within_the_limit_that_it_kept():
    region, table = both("gap", CASES / "remat.mir", "--llc", llc22().command[0])
    row = region["strategies"]["llvm-default"]
    assert (region["limits"]["vector"], row["registers"]["vector"], row["within_limits"]) == (64, 64, True)
    assert [region["compiled"][name]["waves"] for name in ("llvm-default", "llvm-max-ilp")] == [8, 7]
    assert "As compiled: 20 cycles for each iteration, with 8 waves on each SIMD." in table


def numbers_under(document, keys):
    if isinstance(document, dict):
        yield from (value for key, value in document.items() if key in keys and value is not None)
        document = list(document.values())
    for each in document if isinstance(document, list) else ():
        yield from numbers_under(each, keys)


@pytest.mark.parametrize("command", ["gap", "solve", "frontier", "explain", "apply"])
def test_no_bound_is_above_the_loop_whose_packed_instructions_llvm_splits(command, tmp_path):
    arguments = command, CASES / "packed.mir", *QUICK, *["-o", tmp_path / "out.mir"] * (command == "apply")
    bounds = list(numbers_under(cli(*arguments, "--format=json").json, ("lower_bound", "busiest_cycles")))
    assert bounds and max(bounds) <= PACKED_FINAL
    if command != "apply":
        assert "LLVM splits packed instructions" in " ".join(cli(*arguments).out.split())


@pytest.mark.parametrize("machine", ["hardware", "llvm"])
def test_a_fence_that_becomes_no_code_adds_nothing_to_a_bound(tmp_path, machine):
    def solved(fences):
        text = (CASES / "remat.mir").read_text()
        (tmp_path / "k.mir").write_text(
            text.replace("    %2:vgpr_32", "    ATOMIC_FENCE 4, 2\n" * fences + "    %2:vgpr_32")
        )
        return optsched.solve(optsched.load(tmp_path / "k.mir", machine=machine)[0])

    assert solved(30).lower_bound == solved(0).lower_bound
    assert solved(30).status == ("optimal" if machine == "hardware" else "bounded")


@pytest.mark.parametrize(("target", "compiler"), [*zip(TARGETS, (llc22, triton, llc22, triton), strict=True)])
def test_a_real_llvm_beats_no_claim_on_random_kernels(target, compiler):
    counts, faults = check([compiler()], crowded_mir(range(3), target), target, seconds=0.05)
    assert faults == []
    assert counts["kernels"] == 3 and counts["cycle bounds"] >= 3


def test_that_check_finds_the_claims_of_a_solver_that_allows_for_nothing():
    _, faults = check([llc22()], crowded_mir([4], "gfx942"), "gfx942", seconds=0.05, as_given=True)
    assert any("cannot fit" in each for each in faults) and any("registers, but" in each for each in faults)
