"""JSON with one record to a line, so that files are short and diff well."""

import msgspec

WIDTH = 120


def json_text(data: object, expand: int) -> str:
    """`data`, with containers of containers that are too long for a line opened up to `expand` levels deep."""
    return _lines(msgspec.to_builtins(data), expand, "") + "\n"


def _lines(data: object, expand: int, indent: str) -> str:
    flat = msgspec.json.encode(data)
    if expand > 0 and len(flat) > WIDTH:
        inner = indent + "  "
        if isinstance(data, dict):
            rows = [f"{inner}{_lines(key, 0, '')}: {_lines(item, expand - 1, inner)}" for key, item in data.items()]
            return "{\n" + ",\n".join(rows) + f"\n{indent}}}"
        if isinstance(data, list | tuple) and not isinstance(data[0], int):
            return "[\n" + ",\n".join(inner + _lines(item, expand - 1, inner) for item in data) + f"\n{indent}]"
    return msgspec.json.format(flat, indent=0).decode()
