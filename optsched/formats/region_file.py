"""Reads and writes the region file."""

from pathlib import Path

import msgspec

from optsched.region import Region

FORMAT = "optsched-region/1"


def read_region(path: Path) -> Region:
    return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Region)


def region_text(region: Region) -> str:
    return msgspec.json.encode({"format": FORMAT, **msgspec.to_builtins(region)}).decode()
