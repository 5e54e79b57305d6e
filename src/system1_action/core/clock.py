"""The wall clock, for time stamps only: durations and deadlines use the monotonic one."""

from datetime import UTC, datetime


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def seconds_between(earlier: str, later: str) -> float | None:
    """None if either is no time stamp of ours."""
    try:
        return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()
    except (ValueError, TypeError):
        return None
