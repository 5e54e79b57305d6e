"""Reading the `[floors]` table."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from system1_action.core.errors import suggestion
from system1_action.core.floors import Floor as Floor


def _by_metric(table: Any) -> Any:
    if not table or not isinstance(table, dict):
        return table
    from system1_action.scoring.summary import METRICS  # here, to keep start-up short

    flat: dict[str, Any] = {}
    for name, entry in table.items():
        # TOML reads an unquoted `routing.fallback_rate` as a table inside a table.
        if isinstance(entry, dict) and any(metric.startswith(f"{name}.") for metric in METRICS):
            flat |= _by_metric({f"{name}.{inner}": floor for inner, floor in entry.items()})
        elif name in METRICS:
            flat[name] = entry
            given = entry.model_dump() if isinstance(entry, Floor) else entry
            _check_entry(name, given, is_rate=METRICS[name].rate is not None)
        else:
            raise ValueError(f"`{name}` is not a metric.{suggestion(name, METRICS)}")
    return flat


def _check_entry(metric: str, entry: Any, *, is_rate: bool) -> None:
    if not isinstance(entry, dict):
        raise ValueError(f"`{metric}` needs a direction: write {{ min = ... }} or {{ max = ... }}")
    for key in entry.keys() - Floor.model_fields.keys():
        raise ValueError(f"`{metric}` has no key `{key}`.{suggestion(key, Floor.model_fields)}")
    if not is_rate and entry.get("on") == "bound":
        raise ValueError(f"`{metric}` has no interval; remove `on`")
    limits = [entry.get("min"), entry.get("max")]
    if is_rate and any(isinstance(limit, int | float) and not 0 <= limit <= 1 for limit in limits):
        raise ValueError(f"`{metric}` is a rate from 0 to 1; write 95% as 0.95")


Floors = Annotated[dict[str, Floor], BeforeValidator(_by_metric)]
