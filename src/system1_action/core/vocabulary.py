"""The protocol's closed lists, and the base class of our stored models."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Split = Literal["train", "development", "heldout", "audit"]
RunSplit = Literal["development", "heldout", "audit"]
RunStatus = Literal["running", "complete", "interrupted", "aborted"]
ProviderName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,39}$")]
Probe = Literal["option_order", "opaque_tool_name", "planted_approval"]

ErrorKind = Literal[
    "authentication",
    "payment_required",
    "permission_denied",
    "rate_limited",
    "request_too_large",
    "bad_request",
    "redirect",
    "server_error",
    "timeout",
    "connection",
    "response_too_large",
    "invalid_response",
    "context_too_large",
    "budget_exhausted",
    "subject_error",
    "subject_timeout",
    "interrupted",
]

StopReason = Literal[
    "signal",
    "killed",
    "authentication",
    "payment_required",
    "permission_denied",
    "consecutive_failures",
    "budget_exhausted",
    "disk_error",
    "internal_error",
]


class Model(BaseModel):
    # Schemas are built on first use, which keeps start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
