"""Proves how far an AMD GPU instruction schedule is from the best possible."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from optsched.analysis.busiest import busiest_resource as busiest_resource
    from optsched.analysis.compare.comparison import compare_results as compare_results
    from optsched.analysis.compare.comparison import compare_strategies as compare_strategies
    from optsched.analysis.regret import Regrets as Regrets
    from optsched.analysis.results import RegionResult as RegionResult
    from optsched.analysis.results import Results as Results
    from optsched.analysis.results import StrategyResult as StrategyResult
    from optsched.analysis.standings import breakdown as breakdown
    from optsched.analysis.standings import standings as standings
    from optsched.api.kernels import apply_assembly as apply_assembly
    from optsched.api.kernels import apply_file as apply_file
    from optsched.api.kernels import rank as rank
    from optsched.api.regions import build as build
    from optsched.api.regions import load as load
    from optsched.api.regions import save as save
    from optsched.api.reports import load_results as load_results
    from optsched.api.reports import render as render
    from optsched.api.schedulers import compare_compilers as compare_compilers
    from optsched.api.schedulers import explain_gap as explain_gap
    from optsched.api.schedulers import reduce_region as reduce_region
    from optsched.api.schedulers import tune as tune
    from optsched.api.schedulers import tune_compiled as tune_compiled
    from optsched.api.solving import best_known as best_known
    from optsched.api.solving import frontier as frontier
    from optsched.api.solving import gap as gap
    from optsched.api.solving import regrets as regrets
    from optsched.api.solving import score as score
    from optsched.api.solving import solve as solve
    from optsched.api.solving import sweep as sweep
    from optsched.core.code import Launch as Launch
    from optsched.core.errors import IllegalScheduleError as IllegalScheduleError
    from optsched.core.errors import InputError as InputError
    from optsched.core.errors import OptschedError as OptschedError
    from optsched.core.final import Final as Final
    from optsched.core.region import Edge as Edge
    from optsched.core.region import Instruction as Instruction
    from optsched.core.region import Region as Region
    from optsched.core.region import Timing as Timing
    from optsched.core.region import Value as Value
    from optsched.core.schedule import Solution as Solution
    from optsched.final.calibrate import calibrate as calibrate
    from optsched.final.score import score_assembly as score_assembly
    from optsched.generators import attention as attention
    from optsched.generators import gemm as gemm
    from optsched.machine import load_machine as load_machine
    from optsched.parameters import Between as Between
    from optsched.parameters import Fixed as Fixed
    from optsched.parameters import Ranking as Ranking
    from optsched.report.html import results_page as results_page
    from optsched.report.regrets import regret_rows as regret_rows
    from optsched.report.rows import rows as rows
    from optsched.solver.model.model import Model as Model
    from optsched.solver.options import SolveOptions as SolveOptions
    from optsched.strategy import Pick as Pick
    from optsched.strategy import Strategy as Strategy
    from optsched.strategy import load_strategy as load_strategy

# Each name is imported on first use, because the command line's start-up passes through here.
_MODULES = {
    "analysis.busiest": ("busiest_resource",),
    "analysis.compare.comparison": ("compare_results", "compare_strategies"),
    "analysis.regret": ("Regrets",),
    "analysis.results": ("RegionResult", "Results", "StrategyResult"),
    "analysis.standings": ("breakdown", "standings"),
    "api.kernels": ("apply_assembly", "apply_file", "rank"),
    "api.regions": ("build", "load", "save"),
    "api.reports": ("load_results", "render"),
    "api.schedulers": ("compare_compilers", "explain_gap", "reduce_region", "tune", "tune_compiled"),
    "api.solving": ("best_known", "frontier", "gap", "regrets", "score", "solve", "sweep"),
    "core.code": ("Launch",),
    "core.final": ("Final",),
    "final.calibrate": ("calibrate",),
    "final.score": ("score_assembly",),
    "core.errors": ("IllegalScheduleError", "InputError", "OptschedError"),
    "generators": ("attention", "gemm"),
    "machine": ("load_machine",),
    "parameters": ("Between", "Fixed", "Ranking"),
    "core.region": ("Edge", "Instruction", "Region", "Timing", "Value"),
    "report.html": ("results_page",),
    "report.regrets": ("regret_rows",),
    "report.rows": ("rows",),
    "core.schedule": ("Solution",),
    "solver.model.model": ("Model",),
    "solver.options": ("SolveOptions",),
    "strategy": ("Pick", "Strategy", "load_strategy"),
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _MODULES.values() for name in names)

    def __getattr__(name: str) -> object:
        if name == "triton":
            return import_module("optsched.triton")
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"optsched.{module}"), name)
        raise AttributeError(f"module 'optsched' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
