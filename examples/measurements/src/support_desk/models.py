"""Two rule-based models, so that the example needs no key and no download."""

from collections.abc import Callable

BILLING_WORDS = ("invoice", "refund", "charge", "payment", "receipt")


def one_keyword(ticket: str) -> str:
    return "billing" if "invoice" in ticket.lower() else "technical"


def word_list(ticket: str) -> str:
    return "billing" if any(word in ticket.lower() for word in BILLING_WORDS) else "technical"


MODELS: dict[str, Callable[[str], str]] = {"one-keyword": one_keyword, "word-list": word_list}
