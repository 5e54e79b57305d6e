"""How a labelled case was drawn from traffic."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

Stratum = Literal["allowed", "stopped", "fast", "powerful", "disagreed", "plain"]


@with_config(ConfigDict(extra="forbid"))
class Draw(TypedDict):
    """Strata are drawn at different rates, so their cases must not be pooled unweighted."""

    sample: Annotated[str, Field(pattern=r"^s[0-9a-f]{10}$")]
    """The same for all cases of one sheet."""
    stratum: Stratum
    """What the sampled run decided, that two runs disagreed, or `plain` for any case."""
    size: Annotated[int, Field(ge=1)]
    """The traffic cases in the stratum."""
    count: Annotated[int, Field(ge=1)]
    """How many of them were drawn, whether or not they were then labelled."""
