"""The manual's commands and scripts run, and its links lead somewhere."""

import re
import shlex
import shutil
from glob import glob
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.command_line import optsched

from optsched.llvm.compiler import find_compilers

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "regions/README.md"]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [code for kind, code in FENCED.findall(page.read_text()) if kind == language]


def prose(page):
    return FENCED.sub("", page.read_text())


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("optsched ")]


def each_page(having):
    return pytest.mark.parametrize("page", [*filter(having, PAGES)], ids=lambda page: str(page.relative_to(ROOT)))


def missing_for(words):
    if words[0] == "tune" and not find_spec("optuna"):
        return "the tune extra"
    if any(
        word == "--compiler" or word.endswith(".ll") or word.startswith("corpus:") for word in words
    ) and not find_compilers(None):
        return "an LLVM"
    return None


@pytest.fixture
def _beside_the_regions(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "regions", tmp_path / "regions")
    monkeypatch.chdir(tmp_path)


@each_page(commands)
@pytest.mark.usefixtures("_beside_the_regions")
def test_the_commands_run(page):
    run_commands(commands(page))


def run_commands(lines):
    for words in lines:
        if missing := missing_for(words):
            pytest.skip(f"needs {missing}")  # the commands after it may read what it writes
        words, saved = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
        words = [found for word in words for found in sorted(glob(word)) or [word]]  # noqa: PTH207
        if words[0] not in ("machine", "corpus") and not words[0].startswith("-") and "--time-limit" not in words:
            words += ["--time-limit", "0.2"]
        run = optsched(*words)
        assert run.status == 0, f"optsched {shlex.join(words)}\n{run.err}"
        assert run.out.strip()
        if saved:
            Path(saved).write_text(run.out)


@each_page(lambda page: blocks(page, "python"))
@pytest.mark.usefixtures("_beside_the_regions")
def test_the_scripts_run(page):
    for code in blocks(page, "python"):
        exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize("manual", sorted(ROOT.glob("tests/released/*/manual.md")), ids=lambda path: path.parent.name)
@pytest.mark.usefixtures("_beside_the_regions")
def test_the_examples_of_a_release_still_run(manual):
    """Those that today's pages have word for word are run above."""
    scripts = [code for page in PAGES for code in blocks(page, "python")]
    for code in blocks(manual, "python"):
        if code not in scripts:
            exec(code, {"__name__": "__main__"})
    lines = [words for page in PAGES for words in commands(page)]
    run_commands(words for words in commands(manual) if words not in lines)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_links_resolve():
    broken = []
    for page in (*PAGES, ROOT / "CHANGELOG.md"):
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
