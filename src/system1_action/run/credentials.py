"""Whether a run may use its key."""

import re

from system1_action.core.errors import Refusal
from system1_action.run.setup import Setup


def usable_key(setup: Setup, api_key: str | None) -> str | None:
    """For a run that has something to send. No message repeats the key."""
    endpoint = setup.endpoint
    variable = setup.provider.key_variable
    key = (api_key or "").strip()
    if variable is None:
        return None
    if not key:
        if setup.provider.needs_key(endpoint.url.host):
            raise Refusal(
                f"The {setup.provider.name} provider needs a key. Set {variable} (in a workflow: "
                "`api-key`), or try the provider `local`, which needs none."
            )
        return None
    if not re.fullmatch(r"[!-~]+", key):
        raise Refusal(
            f"{variable}: the key holds a space or a character outside ASCII. Set it anew."
        )
    if not setup.settings.allow_paid:
        raise Refusal(
            f"This run carries a key and may cost money, for up to "
            f"{setup.settings.max_requests:,} requests. Agree with --allow-paid (in a workflow: "
            "`allow-paid`), or with FINIC_EVALUATION_TESTS=1."
        )
    if endpoint.url.scheme != "https" and not endpoint.is_loopback:
        raise Refusal(
            f"base-url: a key is never sent over plain HTTP, except to loopback. Use https, "
            f"or unset {variable}."
        )
    return key
