"""Holds `optsched.Model` to brute force, on random small regions with random constraints and objectives.

Each is solved with the search's help and without. Run it with PYTHONPATH=tests.
"""

import argparse
from collections import Counter

from support.random_wishes import check_question


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=5000)
    args = parser.parse_args()
    statuses = Counter(map(check_question, range(args.first, args.first + args.count)))
    skipped = statuses.pop(None, 0)
    print(f"{statuses.total()} agree: {dict(statuses)}. {skipped} had too many schedules to list.")


if __name__ == "__main__":
    main()
