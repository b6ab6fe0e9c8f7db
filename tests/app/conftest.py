import pytest

from optsched.solver import driver


@pytest.fixture
def solves(monkeypatch):
    """The solves that really run in this process: (region name, objective, what it resumed from)."""
    calls, real = [], driver.solve

    def spy(region, objective, options, **keywords):
        calls.append((region.name, objective, keywords.get("resume")))
        return real(region, objective, options, **keywords)

    monkeypatch.setattr(driver, "solve", spy)
    return calls
