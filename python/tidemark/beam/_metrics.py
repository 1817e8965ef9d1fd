"""Users' metrics, of which each process has a part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from typing import Any

from apache_beam.metrics import monitoring_infos as infos


def results_of(parts: Iterable[Any]) -> Any:
    """Beam's `MetricResults`, of monitoring infos."""
    # It brings all of Beam's own runner, which takes a tenth of a second.
    from apache_beam.runners.portability.fn_api_runner.fn_runner import FnApiMetrics

    by_metric = defaultdict(list)
    for part in infos.consolidate(parts):
        by_metric[infos.to_key(part)].append(part)
    return FnApiMetrics({"": [reduce(merged, each) for each in by_metric.values()]})


def merged(first: Any, second: Any) -> Any:
    """Of the kinds that Beam's `consolidate` leaves apart."""
    name = infos.parse_namespace_and_name(first)
    step = infos.get_step_name(first)
    if infos.is_string_set(first):
        strings = infos.extract_string_set_value(first) | infos.extract_string_set_value(second)
        return infos.user_set_string(*name, strings, step)
    if infos.is_bounded_trie(first):
        trie = infos.extract_bounded_trie_value(first).combine(infos.extract_bounded_trie_value(second))
        return infos.user_bounded_trie(*name, trie, step)
    return max(first, second, key=infos.extract_gauge_value) if infos.is_gauge(first) else first
