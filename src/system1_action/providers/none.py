"""No provider, for a hook or a function that decides without a model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from system1_action.providers.contract import Provider, Question, Reply

if TYPE_CHECKING:
    from system1_action.corpus.cases import Corpus


class NoProvider(Provider):
    name = "none"
    path = ""
    default_base_url = ""
    default_model = "none"
    default_usd_per_million = 0.0
    default_max_rate = None
    has_address = False
    has_model = False
    is_free = True

    def model_for(self, asked: str | None, corpus: "Corpus") -> str:
        return self.default_model

    def build_request(self, model: str, evidence: object, question: Question) -> bytes:
        return b""

    def read_reply(self, status: int, body: bytes, questions: Sequence[Question]) -> Reply:
        return Reply()


NONE = NoProvider()
