"""Holds `prefix` and the regrets to brute force, or counts the regrets that are proved on real regions.

Run it with PYTHONPATH=tests.
"""

import argparse
from collections import Counter

from support.random_prefixes import check_prefix, check_regrets

import optsched


def check(first: int, count: int) -> None:
    seeds = range(first, first + count)
    print(f"{count} prefixes agree: {dict(Counter(map(check_prefix, seeds)))}")
    regrets = [regret for seed in seeds[: count // 5] for regret in check_regrets(seed)]
    print(f"{len(regrets)} regrets on {count // 5} regions agree; {sum(map(bool, regrets))} are above zero")


def count_proofs(inputs: list[str], time_limit: float) -> None:
    for region in sorted(optsched.load(*inputs), key=lambda each: each.size):
        found = optsched.regrets(region, time_limit=time_limit, workers=1)
        choices = [choice for each in found.decisions for choice in each.choices]
        proved, losing = sum(each.proved for each in choices), sum(each.at_least != 0 for each in choices)
        print(
            f"{region.name:50} {region.size:5} instructions, {found.solution.status:8} {len(choices):6} choices, "
            f"{proved:6} proved, {losing:6} shown to lose, {found.seconds:5.1f} s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", help="regions to count proofs on; with none, brute force is run")
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=3000)
    args = parser.parse_args()
    if args.inputs:
        count_proofs(args.inputs, args.time_limit)
    else:
        check(args.first, args.count)


if __name__ == "__main__":
    main()
