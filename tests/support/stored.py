"""The samples of stored formats."""

from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "formats"


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part
