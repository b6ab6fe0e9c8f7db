"""The general functions of resource pressure, under the name that the manual gives them."""

from optsched.timing.resource_pressure import (
    confined_demands,
    idealized_pressure,
    non_redundant_usage,
    resource_bound,
    water_fill,
)

__all__ = ["confined_demands", "idealized_pressure", "non_redundant_usage", "resource_bound", "water_fill"]
