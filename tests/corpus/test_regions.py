import pytest
from support.corpus import RECIPES

from optsched.corpus import FOLDER, bundled_regions, kernels, showcase_regions
from optsched.formats.region_file import read_region
from optsched.strategy import inactive_reason, load_strategy
from optsched.timing.order import checked_order


@pytest.fixture(scope="module")
def regions():
    return [read_region(path) for path in bundled_regions()]


def test_the_region_files_are_those_that_the_recipes_name(regions):
    wanted = [each.region for each in RECIPES if each.region and not each.held_out]
    assert sorted(region.name.rpartition(".")[0] for region in regions) == sorted(wanted)
    assert len(regions) >= 30
    assert {region.target for region in regions} == {each.target for each in kernels()}
    assert all((FOLDER / region.origin.file).is_file() for region in regions)


def test_the_showcase_is_whole():
    assert len(showcase_regions()) == len((FOLDER / "kernels/showcase").read_text().split()) >= 10


def test_the_pipeline_strategy_has_regions_to_work_on(regions):
    assert sum(inactive_reason(load_strategy("pipeline"), region) is None for region in regions) >= 3


def test_llvms_recorded_orders_are_legal(regions):
    for region in regions:
        assert "llvm-default" in region.orders
        assert all(checked_order(region, order) == order for order in region.orders.values())
