"""Folders like those of Triton's cache."""

import json


def entry(folder, name="gemm", *, shared=0, num_warps=4, options=None, **files):
    """`files` are texts by suffix, such as `amdgcn=...`."""
    folder.mkdir(parents=True)
    metadata = {"arch": "gfx950", "num_warps": num_warps, "num_stages": 2, "shared": shared, **(options or {})}
    (folder / f"{name}.json").write_text(json.dumps(metadata))
    (folder / f"__grp__{name}.json").write_text('{"child_paths": {}}')
    for suffix, text in files.items():
        (folder / f"{name}.{suffix}").write_text(text)
    return folder
