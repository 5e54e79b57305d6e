"""The wall clock, for time stamps only: durations and deadlines use the monotonic one."""

from datetime import UTC, datetime


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
