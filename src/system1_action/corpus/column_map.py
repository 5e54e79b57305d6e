"""How a sheet is read. A corpus remembers it, so that the next such sheet needs no flags."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import ConfigDict, with_config

_FLAGS = {
    "columns": "--map",
    "named_files": "--map-file",
    "constants": "--set",
    "labels": "--label",
}


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
@dataclass(frozen=True, kw_only=True)
class ColumnMap:
    """The values of the flags --map, --map-file, --set, --label and --pass-mark."""

    headings: tuple[str, ...] = ()
    """Those of the sheet that it was made for."""
    columns: tuple[str, ...] = ()
    named_files: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    pass_mark: float | None = None

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Each flag with its value."""
        for name, flag in _FLAGS.items():
            for value in getattr(self, name):
                yield flag, value
        if self.pass_mark is not None:
            yield "--pass-mark", str(self.pass_mark)

    def flags(self) -> Iterator[str]:
        """The words of a command line that say the same."""
        return (word for pair in self.pairs() for word in pair)

    def as_json(self) -> dict[str, Any]:
        return {
            name: [*value] if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
            if value not in (None, ())
        }
