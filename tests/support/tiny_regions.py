"""Regions small enough to work out by hand, as the data of a region file."""

import json


def two_loads(name="pair", **changes):
    """Two loads, each read by an add. Source order takes 22 cycles and 5 registers; the fastest, 12 and 8."""
    return {
        "format": "optsched-region/1",
        "name": name,
        "target": "gfx950",
        "limits": {"vector": 8},
        "opcodes": {
            "DS_READ_B128_gfx9": {"slot": "ds", "issue": 1, "latency": 10},
            "V_ADD_F32_e32": {"slot": "valu", "issue": 1, "latency": 1},
        },
        "values": [
            {"name": "%a", "file": "vgpr", "width": 4},
            {"name": "%x", "file": "vgpr", "width": 1, "live_out": True},
            {"name": "%b", "file": "vgpr", "width": 4},
            {"name": "%y", "file": "vgpr", "width": 1, "live_out": True},
        ],
        "instructions": [
            {"op": "DS_READ_B128_gfx9", "defs": [0]},
            {"op": "V_ADD_F32_e32", "defs": [1], "uses": [0]},
            {"op": "DS_READ_B128_gfx9", "defs": [2]},
            {"op": "V_ADD_F32_e32", "defs": [3], "uses": [2]},
        ],
        "edges": [[0, 1, "data", 10], [2, 3, "data", 10]],
    } | changes


def distinct(count):
    """In region k the first load takes 12 + k cycles. Its optimum is 13 + k, and source order takes 24 + k."""
    return [two_loads(f"r{k:04}", edges=[[0, 1, "data", 12 + k], [2, 3, "data", 10]]) for k in range(count)]


def write(folder, *regions):
    folder.mkdir(parents=True, exist_ok=True)
    for number, region in enumerate(regions):
        (folder / f"{number:04}.json").write_text(json.dumps(region))
    return folder
