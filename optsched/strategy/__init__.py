"""What a strategy is, how one is found by name or file, and how one is run."""

from optsched.strategy.calls import inactive_reason, run_strategy, strategy_picks, unfollowed_hints
from optsched.strategy.guard import StrategyError
from optsched.strategy.loading import (
    STANDARD,
    check_parameter_output,
    load_strategies,
    load_strategy,
    save_parameters,
    strategy_name,
    strategy_names,
)
from optsched.strategy.protocol import Pick, Strategy

__all__ = [
    "STANDARD",
    "Pick",
    "Strategy",
    "StrategyError",
    "check_parameter_output",
    "inactive_reason",
    "load_strategies",
    "load_strategy",
    "run_strategy",
    "save_parameters",
    "strategy_name",
    "strategy_names",
    "strategy_picks",
    "unfollowed_hints",
]
