"""The rule as C++: the weights of each pass, and the two sums that they go into."""

from collections.abc import Iterable, Iterator, Sequence

from heuristics.learned.rule import CLASSES, MEANINGS, NAMES, SETTINGS, Candidate, Urgency, goes_upward


def cpp_of(rules: Sequence[Sequence[float]]) -> str:
    """A header that includes nothing."""
    return "".join(f"{line}\n" for line in _lines(rules))


def _lines(rules: Sequence[Sequence[float]]) -> Iterator[str]:
    yield "// The rule of optsched's `learned` strategy. Its docs/learned.md describes the scheduler around it."
    yield "#pragma once\n\nnamespace learned {\n"
    yield f"enum Class {{ {', '.join(map(_camel, CLASSES))} }};\n"
    yield "// An instruction as it becomes ready."
    yield from _struct("Ready", Urgency._fields)
    yield "// The best ready instruction of one kind."
    yield from _struct("Candidate", Candidate._fields)
    yield from _struct("Settings", SETTINGS)
    yield "struct Pass {\n  bool BottomUp;\n  Candidate ScoreWeights;"
    yield f"  double ClassBonus[{len(CLASSES)}];\n  Ready UrgencyWeights;\n  Settings Set;\n}};\n"
    yield "constexpr Pass Passes[] = {"
    for number, rule in enumerate(rules):
        weight = dict(zip(NAMES, rule, strict=True))
        yield f"    {{{str(goes_upward(number)).lower()},"
        for group in (Candidate._fields, CLASSES, Urgency._fields, SETTINGS):
            yield f"     {{{', '.join(repr(weight[name]) for name in group)}}},"
        yield "    },"
    yield "};\n"
    yield "constexpr double urgency(const Pass &P, const Ready &I) {\n  const Ready &W = P.UrgencyWeights;"
    yield f"  return {_sum(Urgency._fields)};\n}}\n"
    yield "// The candidate with the highest goes next."
    yield "constexpr double score(const Pass &P, const Candidate &I, Class C) {\n  const Candidate &W = P.ScoreWeights;"
    yield f"  return {_sum(Candidate._fields)} +\n         P.ClassBonus[C];\n}}\n"
    yield "} // namespace learned"


def _struct(name: str, fields: Iterable[str]) -> Iterator[str]:
    yield f"struct {name} {{"
    yield from (f"  double {_camel(field)}; // {MEANINGS[field]}" for field in fields)
    yield "};\n"


def _sum(fields: Iterable[str]) -> str:
    return " +\n         ".join(f"W.{name} * I.{name}" for name in map(_camel, fields))


def _camel(name: str) -> str:
    return name.title().replace("_", "")
