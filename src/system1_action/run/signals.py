"""The two signals that ask a run to end."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_termination(handle: Callable[[], None]) -> Iterator[None]:
    earlier = {
        number: signal.signal(number, lambda *_: handle())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
