#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/detail/list_source.hpp"

namespace tidemark::testing {

/// The event time `since_1970` after the epoch: `at(5s)`.
[[nodiscard]] constexpr Timestamp at(Duration since_1970) { return Timestamp{since_1970}; }

template <class T>
struct Timed {
  T value;
  Timestamp time;
};

/// Input written out step by step, like Beam's `TestStream`, so that a test never sleeps. Each call adds one
/// step. The clock starts at 0, and after the last step the watermark moves to the end of time.
template <class T>
class Script {
 public:
  Script& add(T value, Timestamp time) { return add_bundle({{std::move(value), time}}); }

  /// Triggers are asked only once all of a bundle's elements are in.
  Script& add_bundle(std::vector<Timed<T>> elements) {
    if (elements.empty()) return advance_clock(min_time);
    bool bundled = false;
    for (Timed<T>& element : elements) {
      items_.push_back({std::move(element.value), element.time, Kind::record, std::exchange(bundled, true)});
    }
    return *this;
  }

  /// Neither the watermark nor the clock ever falls: a step that asks for that does nothing.
  Script& advance_watermark(Timestamp to) { return mark(Kind::watermark, to); }
  Script& advance_clock(Timestamp to) { return mark(Kind::clock, to); }

  /// Makes a source for `Pipeline::read`, with a copy of the steps so far.
  [[nodiscard]] std::unique_ptr<Source<T>> source() const { return source_of({*this}); }

  /// A source with a split for each script, to test how their watermarks combine.
  [[nodiscard]] static std::unique_ptr<Source<T>> source_of(const std::vector<Script>& splits) {
    std::vector<detail::List<T>> lists;
    lists.reserve(splits.size());
    for (const Script& split : splits) {
      lists.push_back(split.list(splits.size() == 1 ? "script" : "script " + std::to_string(lists.size())));
    }
    return std::make_unique<detail::ListSource<T>>(
        std::move(lists), SourceTraits{.event_times = true, .watermarks = true, .clock = true});
  }

 private:
  using Kind = detail::Entry::Kind;

  struct Item {
    std::optional<T> value;
    Timestamp time;
    Kind kind;
    bool bundled = false;
  };

  Script& mark(Kind kind, Timestamp time) {
    items_.push_back({std::nullopt, time, kind});
    return *this;
  }

  [[nodiscard]] detail::List<T> list(std::string name) const {
    const auto items = std::make_shared<const std::vector<Item>>(items_);
    const auto add_item = [items](std::size_t i, Records<T>& records) {
      const Item& item = (*items)[i];
      if (item.value) return records.add(*item.value, item.time);
      item.kind == Kind::clock ? records.advance_clock(item.time) : records.advance_watermark(item.time);
    };
    return {std::move(name), items_.size(), add_item, [items](std::size_t i) { return (*items)[i].bundled; }};
  }

  std::vector<Item> items_;
};

}  // namespace tidemark::testing
