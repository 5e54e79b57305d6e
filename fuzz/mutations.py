"""Changes that keep an input well-formed. Each raises ValueError if it was not."""

import json

from support.rendered import HOSTILE, hostile_texts

_NUMBERS = [0, 1, -1, 2, 0.5, 1.0000001, 5e-324, 1e-300, 1.7e308, 10**12, 2**64, 10**400]
_WORDS = ["", "ok", "failed", "interrupted", "route", "screen", "fast", "block", "heldout"]
_VALUES = [None, True, [], {}, float("nan"), *_NUMBERS, *_WORDS, *HOSTILE]


def change_json(data, rng):
    """Replace, remove or repeat one value anywhere in a document."""
    root = [json.loads(data)]
    places = [(root, 0)]
    for holder, key in places:
        if isinstance(inner := holder[key], dict | list):
            places += [
                (inner, k) for k in (inner if isinstance(inner, dict) else range(len(inner)))
            ]
    holder, key = rng.choice(places)
    other, other_key = rng.choice(places)
    alike = _NUMBERS if type(holder[key]) in (int, float) else [*_WORDS, *HOSTILE]
    match rng.randrange(6):
        case 0 if holder is not root:
            del holder[key]
        case 1 if isinstance(holder, list):
            holder.append(holder[key])
        case 2:
            holder[key] = json.loads(json.dumps(other[other_key]))
        case 3:
            holder[key] = rng.choice(_VALUES)
        case _:
            holder[key] = rng.choice(alike)
    return json.dumps(root[0], separators=(",", ":")).encode()


def change_json_lines(data, rng):
    lines = data.splitlines() or [b"{}"]
    at = rng.randrange(len(lines))
    match rng.randrange(6):
        case 0:
            del lines[at]
        case 1:
            lines.insert(at, rng.choice(lines))
        case _:
            lines[at] = change_json(lines[at], rng)
    return b"".join(line + b"\n" for line in lines)


def change_text(data, rng):
    """Splice in markup, which a parser in C gives the fuzzer no hint of."""
    at = rng.randint(0, len(data))
    piece = hostile_texts(1, seed=rng.random())[-1]
    return data[:at] + piece.encode() + data[at + rng.randrange(4) :]
