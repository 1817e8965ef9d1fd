"""Windows whose lengths are `timedelta`s, spelled as `Stream.window` takes them."""

from datetime import timedelta

from ._arguments import text_of


def fixed(size: timedelta | str) -> str:
    """Windows of one size, end to end."""
    return f"fixed:{text_of(size, 'size')}"


def sliding(size: timedelta | str, period: timedelta | str) -> str:
    """Windows of one size, of which one starts every `period`."""
    return f"sliding:{text_of(size, 'size')}/{text_of(period, 'period')}"


def session(gap: timedelta | str) -> str:
    """A window for each run of a key's records that are less than `gap` apart."""
    return f"session:{text_of(gap, 'gap')}"
