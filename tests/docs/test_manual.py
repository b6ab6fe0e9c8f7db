import re
from pathlib import Path

import optsched

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in optsched.__all__ if not re.search(rf"`{name}\b", page)] == []


def test_the_region_file_shown_has_the_figures_given(tmp_path):
    (tmp_path / "shown.json").write_text(blocks("formats.md", "json")[0])
    score = optsched.score(optsched.load(tmp_path)[0], "source")
    assert (score.cycles, score.registers["vector"]) == (13, 2)


def test_the_diagrams_of_the_concepts_show_the_cycles_that_the_solver_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks("concepts.md", "python")[0], names)
    solutions = names["written"], names["reads_first"]
    for diagram, solution in zip(blocks("concepts.md", "text"), solutions, strict=True):
        _, ruler, *rows = diagram.splitlines()
        cycles = re.search(r"\d+", ruler)
        assert len(cycles[0]) == solution.cycles
        assert [row.index("#") - cycles.start() for row in rows] == [solution.issue[i] for i in solution.order]
