"""The arithmetic of a run's caps on requests and dollars."""

import threading
from math import inf

from system1_action.core.prices import FREE, Price

# For rounding in a sum of dollars, and far below one token's price.
MARGIN_USD = 1e-12


class Budget:
    """What is left to spend. Each attempt holds its worst case until its real cost is known."""

    def __init__(
        self,
        *,
        requests: int,
        usd: float = inf,
        price: Price = FREE,
        usd_per_promise: float = 0.0,
        knows_requests: bool = True,
    ) -> None:
        self.price = price
        self.caps_output = usd < inf and price.output > 0
        self._requests = requests
        self._usd = usd + MARGIN_USD
        self._usd_per_promise = usd_per_promise
        self._knows_requests = knows_requests
        self._dearest_usd: float | None = None
        self._promised = 0
        self._in_flight = 0
        self._worst_overrun = 1.0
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
        """A subject's second request is no retry, so it yields only to what others likely cost."""
        worst = self._promised * self._usd_per_promise
        if self._knows_requests or self._dearest_usd is None:
            return worst
        return min(worst, self._promised * self._dearest_usd + self._usd_per_promise)

    def promise(self, first_attempts: int) -> None:
        """Set requests aside, so that no retry can take a later case's first attempt."""
        with self._changed:
            self._promised += first_attempts

    def take(self, worst_usd: float, *, promised: bool) -> float | None:
        """Reserve one attempt. Returns its dollars, for `settle`, or None if it does not fit."""

        def fits() -> bool:
            kept_back = 0 if promised else self._usd_for_promises
            return worst_usd * self._worst_overrun <= self._usd - kept_back

        with self._changed:
            # Answers on their way usually cost less than was reserved for them.
            self._changed.wait_for(lambda: fits() or not self._in_flight)
            self._promised -= promised
            if self.spare_requests < 1 or not fits():
                return None
            reserved = worst_usd * self._worst_overrun
            self._requests -= 1
            self._usd -= reserved
            self._in_flight += 1
            return reserved

    def settle(self, reserved: float, *, cost: float | None) -> None:
        with self._changed:
            self._in_flight -= 1
            if cost is not None:
                self._usd += reserved - cost
                if cost:
                    self._dearest_usd = max(self._dearest_usd or 0.0, cost)
                if cost > reserved > 0:
                    self._worst_overrun *= cost / reserved
            self._changed.notify_all()
