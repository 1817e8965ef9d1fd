#pragma once

#include <boost/describe/class.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tidemark/stream.hpp"

// A table is a stream of rows and their retractions. `to_table` makes one of a log of changes.

namespace tidemark {

enum class ChangeKind : std::uint8_t {
  upsert,   ///< The key's row is now this one.
  remove,   ///< The key no longer has a row.
  truncate  ///< No key has a row any more.
};

/// Where a change stands in the log of the database that made it.
struct LogPosition {
  std::string offset;  ///< The offset's bytes sort as the log does. It is empty if it is not known.
  Timestamp time = min_time;

  /// The change is a row of a snapshot that was taken at this position. A transaction that was under way at
  /// the time has earlier offsets, and yet is new.
  bool of_snapshot = false;
};
BOOST_DESCRIBE_STRUCT(LogPosition, (), (offset, time, of_snapshot))

template <class Key, class T>
struct Change {
  ChangeKind kind = ChangeKind::upsert;
  Key key{};
  T row{};  ///< Only an upsert has a row.

  /// When the change takes effect. By default that is its element's event time.
  std::optional<Timestamp> time;

  /// With a position, a change that is delivered again after later ones is known for a repeat, and a
  /// truncation keeps its place among the changes of other splits.
  LogPosition position;
};

namespace detail {

/// The changes of a table without their types. A table keeps its rows as bytes.
class ChangeAccess {
 public:
  struct Header {
    ChangeKind kind;
    std::optional<Timestamp> time;
    const LogPosition* position;
  };

  virtual ~ChangeAccess() = default;

  [[nodiscard]] virtual Header header(const Column& changes, std::size_t row) const = 0;

  /// Writes the row that an upsert leaves in the place of `old`.
  virtual void encode_row(const Column& changes, std::size_t row, std::optional<std::string_view> old,
                          Encoder& out) const = 0;
  virtual void decode_row(std::string_view bytes, Column& out) const = 0;
  [[nodiscard]] virtual std::string row_signature() const = 0;
};

struct ReplaceRow {};

template <class Key, class T, class Merge>
class ChangeAccessOf final : public ChangeAccess {
 public:
  explicit ChangeAccessOf(Merge merge) : merge_(std::move(merge)) {}

  [[nodiscard]] Header header(const Column& changes, std::size_t row) const override {
    const Change<Key, T>& change = at(changes, row);
    return {change.kind, change.time, &change.position};
  }

  void encode_row(const Column& changes, std::size_t row, std::optional<std::string_view> old,
                  Encoder& out) const override {
    if constexpr (std::same_as<Merge, ReplaceRow>) {
      encode(at(changes, row).row, out);
    } else {
      encode<T>(merge_(old ? std::optional{row_in(*old)} : std::nullopt, at(changes, row).row), out);
    }
  }

  void decode_row(std::string_view bytes, Column& out) const override {
    values_of<T>(out).push_back(row_in(bytes));
  }

  [[nodiscard]] std::string row_signature() const override { return signature<T>(); }

 private:
  static const Change<Key, T>& at(const Column& changes, std::size_t row) {
    return values_of<Change<Key, T>>(changes).values[row];
  }

  static T row_in(std::string_view bytes) {
    Decoder decoder{bytes};
    return decode<T>(decoder);
  }

  Merge merge_;
};

Port add_table(Port changes, KeyEncoder keys, std::shared_ptr<const ChangeAccess> access, ColumnMaker rows);

/// Returns the same table, whose groupings have this trigger unless they are given one.
Port refreshed_by(Port table, const Trigger& trigger);

/// The trigger for the groupings of a table that changes while the run goes on.
[[nodiscard]] Trigger live_refresh();

[[nodiscard]] bool is_table(Port stream);

}  // namespace detail

/// Applies each key's changes in the order in which they come, whatever their times, so none is late.
///
/// A new row is emitted at the time of its change, after a retraction of the key's old row at that same time.
/// A removal is a retraction alone. A key's times never fall: a change that is dated before the key's last
/// one takes that one's time. A change that leaves the row as it was, or is a repeat, is filtered.
///
/// `merge(std::optional<T> old, const T& row)`, if it is given, makes the row that an upsert leaves.
///
/// The table feeds sinks, stateless steps and combiners. It has no windows. A combiner is by default in
/// retracting mode, and fires at the end of the input or, if that has none, a second after each change.
template <Encodable Key, detail::RoundTrips T, class Merge = detail::ReplaceRow>
  requires std::same_as<Merge, detail::ReplaceRow> || std::invocable<const Merge&, std::optional<T>, const T&>
[[nodiscard]] Stream<T> to_table(const Stream<Change<Key, T>>& changes, Merge merge = {}) {
  const auto keys = detail::key_functions<Change<Key, T>>(
      [](const Change<Key, T>& change, Encoder& encoder) { encode(change.key, encoder); });
  return Stream<T>{detail::add_table(
      changes.port(), {keys.all, detail::signature<Key>()},
      std::make_shared<detail::ChangeAccessOf<Key, T, Merge>>(std::move(merge)), detail::make_column<T>)};
}

}  // namespace tidemark
