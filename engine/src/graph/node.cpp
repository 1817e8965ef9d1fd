#include "graph/node.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tidemark::detail {

std::string describe_current_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

void Node::throw_failed(const Place& place) const {
  const std::string step = name.empty() ? "window" : name;
  const std::string where = place.split.empty() ? "" : to_string(place) + ": ";
  std::throw_with_nested(
      StepFailed(step, fmt::format("{}step '{}' failed: {}", where, step, describe_current_exception())));
}

void Node::throw_failed_unless_error() const {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (...) {
    throw_failed();
  }
}

void Node::throw_failed_at(const Round& round, Moment moment, std::uint32_t item) const {
  try {
    throw_failed(round.tracker.place(item));
  } catch (...) {
    throw TaskFailure{moment, std::current_exception()};
  }
}

void Node::throw_failed_at(const Round& round, const BatchCursor& cursor) const {
  const std::size_t element = std::min<std::size_t>(cursor.element(), cursor.input().size() - 1);
  throw_failed_at(round, cursor.input().moments[element], cursor.input().items[element]);
}

void Stage::drop_late(Round& round, std::size_t element, Timestamp watermark) const {
  const Batch& input = round.batches[inputs.front().batch];
  const std::uint32_t item = input.items[element];
  Stamp stamp = input.stamp(element);
  ++round.counts[index].late;
  round.tracker.mark_late(item);
  round.reports[index].dropped_at.push_back(element);
  round.reports[index].drops.add({round.tracker.origin(item), "", stamp.time, watermark});
  if (wrap_late == nullptr) return;

  Batch& late = round.batches[outputs[1].batch];
  const ItemOrigin origin = round.tracker.origin(item);
  wrap_late(input.values(), input.row(element), stamp.time, watermark, origin.place(), *late.own);
  if (origin.chunk != nullptr) {
    const auto completer = late_completers.find(round.tracker.range_of(item).source);
    if (completer != late_completers.end()) completer->second(*origin.chunk, origin.item, *late.own);
  }
  const std::vector<std::uint64_t>& dropped = round.reports[index].dropped_at;
  const bool joins = dropped.size() > 1 && input.bundle(dropped[dropped.size() - 2]) == input.bundle(element);
  stamp.window = {};
  late.push_back(stamp, input.moments[element], no_item, joins);
}

}  // namespace tidemark::detail
