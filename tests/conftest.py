import pytest


@pytest.fixture(autouse=True, scope="session")
def _never_the_real_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPTSCHED_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _a_cache_for_each_test(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("OPTSCHED_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def solves(monkeypatch):
    """The solves that really run in this process: (region name, objective, what it resumed from)."""
    from optsched.solver import driver

    calls, real = [], driver.solve

    def spy(region, objective, options, **keywords):
        calls.append((region.name, objective, keywords.get("resume")))
        return real(region, objective, options, **keywords)

    monkeypatch.setattr(driver, "solve", spy)
    return calls
