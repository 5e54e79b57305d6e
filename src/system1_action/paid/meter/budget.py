"""The arithmetic of a run's caps on requests and dollars."""

import threading
from math import inf

from system1_action.core.prices import FREE, Price
from system1_action.core.records import Attempt
from system1_action.paid.meter.charging import RUNAWAY_TOKENS, Reserves

# For rounding in a sum of dollars, and far below one token's price.
MARGIN_USD = 1e-12


class Budget:
    """What is left to spend. Each attempt holds its worst case until its real cost is known."""

    def __init__(
        self,
        *,
        requests: int,
        reserves: Reserves,
        usd: float = inf,
        price: Price = FREE,
        usd_per_promise: float = 0.0,
        knows_requests: bool = True,
    ) -> None:
        self.price = price
        self.caps_output = usd < inf and price.output > 0
        self._reserves = reserves
        self._requests = requests
        self._usd = usd + MARGIN_USD
        self._usd_per_promise = usd_per_promise
        self._knows_requests = knows_requests
        self._dearest_usd: float | None = None
        self._promised = 0
        self._in_flight = 0
        self._refunds = 0
        self._has_had_an_answer = False
        self._changed = threading.Condition()

    @property
    def spare_requests(self) -> int:
        return self._requests - self._promised

    @property
    def affordable_requests(self) -> int:
        """How many more questions both caps have room for."""
        paid_for = self._usd / self._usd_per_promise if self._usd_per_promise else inf
        return int(max(0, min(self.spare_requests, paid_for)))

    @property
    def _usd_for_promises(self) -> float:
        """The dollars set aside for first attempts still to come.

        A subject's second request is no retry, so it yields only to what the others are likely to
        cost.
        """
        worst = self._promised * self._usd_per_promise
        if self._knows_requests or self._dearest_usd is None:
            return worst
        return min(worst, self._promised * self._dearest_usd + self._usd_per_promise)

    def promise(self, first_attempts: int) -> None:
        """Set requests aside, so that no retry can take a later case's first attempt."""
        with self._changed:
            self._promised += first_attempts

    def take(self, request: bytes, *, promised: bool) -> Attempt | None:
        """Reserve one attempt and return it, for `settle`. None if it does not fit."""
        with self._changed:
            while True:
                attempt = self._reserves.attempt_for(request, len(request))
                reserve = self.price.charge(attempt)
                # A retry after a refusal takes only the dollars that the refusal gave back.
                yields = not (promised or self._refunds)
                room = self._usd - reserve - (self._usd_for_promises if yields else 0)
                # Answers on their way usually cost less than was reserved for them.
                if not self._in_flight or self._may_go_beside_others(room):
                    break
                self._changed.wait()
            self._promised -= promised
            if self.spare_requests < 1 or room < 0:
                return None
            if self._refunds and not promised:
                self._refunds -= 1
            self._requests -= 1
            self._usd -= reserve
            self._in_flight += 1
            return attempt

    def settle(self, reserved: Attempt, outcome: Attempt | None) -> None:
        """Replace a reserve by its attempt's charge. `outcome` is None if nothing was sent."""
        with self._changed:
            self._in_flight -= 1
            self._usd += self.price.charge(reserved)
            if outcome is not None:
                cost = self.price.charge(outcome)
                self._usd -= cost
                self._reserves.learn_from(outcome)
                self._refunds += outcome.unbilled
                if outcome.error_kind is None:
                    self._has_had_an_answer = True
                    self._dearest_usd = max(self._dearest_usd or 0.0, cost)
            self._changed.notify_all()

    def _may_go_beside_others(self, room: float) -> bool:
        """Whether a request may start while others are in flight.

        Under a cap, the first goes alone until an answer has shown how the server counts. A server
        may ignore the output limit only later, so there must be room for that too.
        """
        if self._usd == inf:
            return True
        runaways = (self._in_flight + 1) * self.price.usd(0, RUNAWAY_TOKENS)
        return self._has_had_an_answer and room >= runaways
