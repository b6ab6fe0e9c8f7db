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
