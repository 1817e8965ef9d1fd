"""A graph of sources, steps and sinks, and the document of a job file that it comes to.

Each method of a stream adds one part, and changes none. A job file's step does several things in a fixed
order, so a part is fused into the one before it if it comes later in that order and nothing else reads that.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from . import _native
from ._arguments import SECRETS
from ._errors import JobError
from ._memory_input import MemoryInput

SECTIONS = ("sources", "steps", "sinks")

# The order in which a step applies its keys. All others are about its window.
STAGES = {"explode": 0, "lookup": 1, "derive": 2, "where": 3, "dedupe": 4, "dedupe-within": 4}
STAGES |= {"agg": 6, "having": 7, "top": 8, "by": 8, "select": 9}
WINDOW_STAGE = 5
WITHOUT_STAGE = ("from", "join", "lateness", "late-output")

# A fused step without a name is called after the first of these that it has, as its state goes by that name.
ROLES = ("agg", "join", "dedupe", "top")


class Function(NamedTuple):
    kind: str
    call: Callable[[Any], object]


class Written(str):
    """Text from a job file, with its line and column. Only such text may have variables."""

    mark: tuple[int, int]


def written(text: str, mark: tuple[int, int]) -> Written:
    marked = Written(text)
    marked.mark = mark
    return marked


class Part:
    """`keys` are a job file's, but may hold parts in place of their names, and a `MemoryInput`."""

    def __init__(
        self,
        section: str,
        role: str,
        keys: Mapping[str, Any],
        name: str | None = None,
        function: Function | None = None,
    ) -> None:
        self.section, self.role, self.keys, self.name, self.function = section, role, keys, name, function
        self.path = ""  # Of the job file that it is from.
        self.inputs = [leaf for leaf in leaves_of(keys) if isinstance(leaf, Part)]


class Document(NamedTuple):
    """What a job file has, and by the name of their part what none can hold."""

    sections: dict[str, Any]
    path: str
    sources: dict[str, MemoryInput]
    tables: dict[tuple[str, int], MemoryInput]
    functions: dict[str, Function]

    def to_yaml(self) -> str:
        if self.functions:
            raise JobError(
                f"steps.{next(iter(self.functions))}: a job file cannot hold a Python function; "
                "use an expression, as in where() or derive()"
            )
        for name in (*self.sources, *(step for step, _ in self.tables)):
            raise JobError(
                f"{name}: a job file cannot hold a frame or an iterable; write it to a file, and read that"
            )
        return _native.to_yaml({section: parts for section, parts in self.sections.items() if parts})


def leaves_of(node: object) -> Iterator[object]:
    if isinstance(node, Mapping | list):
        for inner in node.values() if isinstance(node, Mapping) else node:
            yield from leaves_of(inner)
    else:
        yield node


def has_secret(node: object) -> bool:
    """Whether some keys may have a password or a token."""
    if isinstance(node, Mapping):
        return any(key in SECRETS or has_secret(inner) for key, inner in node.items())
    if isinstance(node, list):
        return any(map(has_secret, node))
    text = str(node).encode(errors="replace").decode()
    return _native.without_password(text) != text


def with_variables(node: Any) -> Any:
    """The same keys, with the values that their variables have now."""
    if isinstance(node, Mapping):
        return {key: with_variables(inner) for key, inner in node.items()}
    if isinstance(node, list):
        return [with_variables(item) for item in node]
    return _native.with_variables(node) if isinstance(node, Written) and "${" in node else node


def listed(node: Any) -> list[Any]:
    """A repeatable key's values."""
    if node is None:
        return []
    return node if isinstance(node, list) else [node]


def names_read_by(keys: Mapping[str, Any]) -> list[str]:
    """The sources and steps that a part of a document reads."""
    inner = [keys, *listed(keys.get("join")), *listed(keys.get("lookup"))]
    found = (
        each.get(key) for each in inner if isinstance(each, Mapping) for key in ("from", "left", "right")
    )
    return [name for names in found for name in listed(names) if isinstance(name, str)]


def in_order(roots: Iterable[Part]) -> list[Part]:
    """Each part comes after those that it reads."""
    ordered: list[Part] = []
    seen: set[Part] = set()

    def visit(part: Part) -> None:
        if part not in seen:
            seen.add(part)
            for earlier in part.inputs:
                visit(earlier)
            ordered.append(part)

    for root in roots:
        visit(root)
    return ordered


def stages_of(keys: Mapping[str, Any]) -> list[int]:
    return [STAGES.get(key, WINDOW_STAGE) for key in keys if key not in WITHOUT_STAGE]


def can_fuse(earlier: Part, later: Part) -> bool:
    if earlier.name or later.section != "steps" or later.function:
        return False
    own = {key: value for key, value in later.keys.items() if key != "from"}
    if not own:
        return True
    if earlier.section != "steps" or earlier.function or own.keys() & earlier.keys.keys():
        return False
    if "key" in earlier.keys and "agg" in own:  # A step does not inherit a key.
        return False
    return max(stages_of(earlier.keys), default=-1) < min(stages_of(own), default=WINDOW_STAGE)


def fuse(parts: list[Part]) -> dict[Part, Part]:
    """For each part, the one that stands for it in the document."""
    readers = Counter(earlier for part in parts for earlier in part.inputs)
    fused: dict[Part, Part] = {}
    for part in parts:
        earlier = part.keys.get("from")
        if isinstance(earlier, Part) and readers[earlier] == 1 and can_fuse(fused[earlier], part):
            whole = fused[part] = fused[earlier]
            whole.keys = {**whole.keys, **{key: value for key, value in part.keys.items() if key != "from"}}
            whole.name = part.name
            whole.role = next((role for role in ROLES if role in whole.keys), whole.role)
        else:
            fused[part] = Part(part.section, part.role, part.keys, part.name, part.function)
    return fused


def name_all(parts: list[Part]) -> None:
    """A sink may have the name of a source or a step."""
    taken: set[tuple[bool, str]] = set()
    for part in sorted(parts, key=lambda each: each.name is None):
        is_sink = part.section == "sinks"
        if part.name is None:
            numbered = (f"{part.role}_{number}" for number in range(2, len(parts) + 2))
            part.name = next(name for name in (part.role, *numbered) if (is_sink, name) not in taken)
        elif (is_sink, part.name) in taken:
            raise JobError(f'two parts of the job are named "{part.name}"; give each its own with named()')
        taken.add((is_sink, part.name))


def document_of(roots: Iterable[Part], run: Mapping[str, Any]) -> Document:
    given = in_order(roots)
    fused = fuse(given)
    parts = list(dict.fromkeys(fused.values()))
    name_all(parts)

    def plain(node: object) -> Any:
        if isinstance(node, Mapping):
            return {key: plain(inner) for key, inner in node.items() if not isinstance(inner, MemoryInput)}
        if isinstance(node, list):
            return [plain(item) for item in node]
        return fused[node].name if isinstance(node, Part) else node

    path = next((part.path for part in given if part.path), "")
    document = Document({**{section: {} for section in SECTIONS}, "run": dict(run)}, path, {}, {}, {})
    for part in parts:
        name = part.name or ""
        document.sections[part.section][name] = plain(part.keys)
        if isinstance(memory_input := part.keys.get("input"), MemoryInput):
            document.sources[name] = memory_input
        for index, lookup in enumerate(listed(part.keys.get("lookup"))):
            if isinstance(lookup, Mapping) and isinstance(memory_input := lookup.get("input"), MemoryInput):
                document.tables[name, index] = memory_input
        if part.function:
            document.functions[name] = part.function
    return document


def parts_in(path: str, settings: list[str]) -> tuple[list[Part], dict[str, Any]]:
    """Those of a job file, and its keys under `run`."""
    sections = _native.load(path, settings, written)
    is_regular = isinstance(sections, dict) and all(
        section in (*SECTIONS, "run")
        and isinstance(entries, dict | None)
        and (section == "run" or all(isinstance(keys, dict | None) for keys in (entries or {}).values()))
        for section, entries in sections.items()
    )
    if not is_regular:
        _native.check_parts(sections, path)
        raise JobError(f"{path} has no job; add sources and sinks")
    parts = [
        Part(section, name, keys or {}, name)
        for section in SECTIONS
        for name, keys in (sections.get(section) or {}).items()
    ]
    readable = {part.name: part for part in parts if part.section != "sinks"}
    for part in parts:
        part.path = path
        part.inputs = [readable[name] for name in names_read_by(part.keys) if name in readable]
    return parts, sections.get("run") or {}
