"""Side inputs. The engine chooses each element's window of one, and waits until that is ready."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from apache_beam.portability import common_urns as urns
from apache_beam.pvalue import SideInputData

from .._native import beam as engine


class MultiMap:
    """The values of each key. As in a grouping, keys are equal if their bytes are."""

    def __init__(self, pairs: Iterable[tuple[Any, Any]], key_coder: Any) -> None:
        self._encode = key_coder.as_deterministic_coder("a side input").get_impl().encode_nested
        self._values = defaultdict(list)
        for key, value in pairs:
            self._values[self._encode(key)].append(value)

    def __getitem__(self, key: Any) -> list[Any]:
        return self._values.get(self._encode(key), [])


class SideInput:
    """What Beam's operations know as a side input map."""

    values: engine.EncodedValues
    """Those that the element in hand has come with."""

    def __init__(self, declaration: Any, coder: Any, is_constant: bool) -> None:
        self._data = SideInputData.from_runner_api(declaration, None)
        self._coder = coder
        self._is_constant = is_constant
        # The elements of neighbouring windows come mixed.
        self._view_of = lru_cache(16)(self._decode)

    def __getitem__(self, window: Any) -> Any:
        return self.view()

    def view(self) -> Any:
        return self._view_of(self.values)

    def is_globally_windowed(self) -> bool:
        """If so, Beam asks for it only once."""
        return self._is_constant

    def reset(self) -> None:
        """The views outlast a bundle."""

    def _decode(self, values: engine.EncodedValues) -> Any:
        elements = self._coder.get_impl().decode_all(values.encoded())
        if self._data.access_pattern == urns.side_inputs.MULTIMAP.urn:
            return self._data.view_fn(MultiMap(elements, self._coder.key_coder()))
        return self._data.view_fn(list(elements))
