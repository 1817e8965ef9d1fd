#include "collector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "tidemark/error.hpp"
#include "tidemark/jobs/key.hpp"

// A window may fire many times, and a frame should have its last word. A retraction takes back the row that
// equals it. An accumulating pane outdates the earlier ones of its key whose windows are within its own.

namespace tidemark::python {
namespace {

void check_final(const jobs::OutputLayout& layout) {
  const StreamTraits& traits = layout.traits;
  const bool is_keyed = !layout.key.empty() || layout.row_per_window;
  const char* cause = nullptr;
  if (traits.updates && !is_keyed)
    cause = "the rows no longer have the key that tells which pane outdates which";
  if (layout.hides_updates) cause = "a filter may remove the pane that outdates another";
  if (traits.in_parts) cause = "each discarding pane has only a part of its window's result";
  if (cause == nullptr) return;
  throw InvalidPipeline(fmt::format(
      R"(the final results cannot be told, as {}; give mode="retracting", or ask for all with panes=True)",
      cause));
}

std::vector<OutputColumn> columns_for(const jobs::OutputLayout& layout, Collected collected) {
  using From = OutputColumn::From;
  std::vector<OutputColumn> columns = layout.columns;
  std::erase_if(columns, [&](const OutputColumn& column) {
    if (collected != Collected::results)
      return collected == Collected::selected && column.from == From::retract;
    if (column.from == From::window_start || column.from == From::window_end) return !layout.traits.windowed;
    return column.from == From::timing || column.from == From::pane || column.from == From::retract;
  });
  return columns;
}

ColumnTypes types_for(const jobs::OutputLayout& layout) {
  ColumnTypes types = layout.types;
  for (const OutputColumn& column : layout.columns) {
    using enum OutputColumn::From;
    if (column.from == window_start || column.from == window_end) types[column.name] = ColumnType::time;
    if (column.from == pane) types[column.name] = ColumnType::integer;
    if (column.from == retract) types[column.name] = ColumnType::boolean;
  }
  return types;
}

/// Numbers the rows so that two have one number just when `encode_row(segment, row, encoder)` writes the
/// same.
template <class Encode>
std::vector<std::size_t> classes_of(const Table& table, const Encode& encode_row) {
  std::unordered_map<std::string, std::size_t> known;
  std::vector<std::size_t> classes;
  classes.reserve(table.size());
  Encoder encoder;
  for (const Table::Segment& segment : table.segments()) {
    for (std::size_t row = 0; row < segment.size; ++row) {
      encoder.clear();
      encode_row(segment, row, encoder);
      classes.push_back(known.try_emplace(std::string(encoder.bytes()), known.size()).first->second);
    }
  }
  return classes;
}

class Collector final : public Sink<Row> {
 public:
  Collector(const jobs::OutputLayout& layout, Collected collected, std::function<void(SharedTable)> hand_over)
      : table_(std::make_shared<Table>(columns_for(layout, collected), types_for(layout))),
        key_(layout.key),
        retracts_(collected != Collected::panes && layout.traits.retracts),
        updates_(collected != Collected::panes && layout.traits.updates && !retracts_),
        hand_over_(std::move(hand_over)) {}

  bool writes_promptly() const override { return true; }

  void write(const Elements<Row>& elements, std::string_view /*encoded*/) override {
    const tidemark::detail::Batch& rows = elements.batch();
    table_->append(rows);
    for (std::size_t i = 0; (retracts_ || updates_) && i < rows.size(); ++i) {
      windows_.push_back(rows.windows[i]);
      is_retraction_.push_back(rows.retractions[i] != 0);
    }
  }

  void prepare() override {
    if (retracts_ && std::ranges::count(is_retraction_, true) > 0) table_->erase(retracted());
    if (updates_ && table_->size() > 0) table_->erase(outdated());
    table_->seal();
  }

  void commit() override { hand_over_({std::move(table_)}); }

 private:
  /// With the retractions themselves.
  std::vector<bool> retracted() const {
    const std::vector<std::size_t> classes =
        classes_of(*table_, [](const Table::Segment& segment, std::size_t row, Encoder& encoder) {
          // Nulls are left out, since an earlier segment may lack their columns.
          for (std::size_t i = 0; i < segment.columns.size(); ++i) {
            if (segment.columns[i].is_null(row)) continue;
            encoder.put_count(i);
            segment.columns[i].with(row, [&](const Value& value) { tidemark::encode(value, encoder); });
          }
        });
    std::map<std::pair<std::size_t, Window>, std::size_t> owed;
    std::vector<bool> is_erased = is_retraction_;
    for (std::size_t left = classes.size(); left > 0; --left) {
      const std::size_t row = left - 1;
      const std::pair identity{classes[row], windows_[row]};
      if (is_retraction_[row]) {
        ++owed[identity];
      } else if (const auto debt = owed.find(identity); debt != owed.end()) {
        is_erased[row] = true;
        debt->second -= 1;
        if (debt->second == 0) owed.erase(debt);
      }
    }
    return is_erased;
  }

  std::vector<bool> outdated() const {
    std::vector<std::size_t> places;
    places.reserve(key_.size());
    for (const std::string& name : key_)
      places.push_back(std::ranges::find(table_->names(), name) - table_->names().begin());
    const std::vector<std::size_t> keys =
        classes_of(*table_, [&](const Table::Segment& segment, std::size_t row, Encoder& encoder) {
          for (const std::size_t place : places)
            segment.columns.at(place).with(
                row, [&](const Value& value) { jobs::encode_identity(value, encoder); });
        });

    // In this order a pane comes after all that outdate it.
    std::vector<std::size_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
      return std::tuple(keys[a], windows_[a].start, windows_[b].end, b) <
             std::tuple(keys[b], windows_[b].start, windows_[a].end, a);
    });
    std::vector<bool> is_erased(keys.size());
    for (std::size_t widest = order.front(); const std::size_t row : std::span(order).subspan(1)) {
      is_erased[row] = keys[row] == keys[widest] && windows_[row].end <= windows_[widest].end;
      if (!is_erased[row]) widest = row;
    }
    return is_erased;
  }

  std::shared_ptr<Table> table_;
  std::vector<std::string> key_;
  bool retracts_;
  bool updates_;
  std::function<void(SharedTable)> hand_over_;
  std::vector<Window> windows_;
  std::vector<bool> is_retraction_;
};

}  // namespace

std::unique_ptr<Sink<Row>> collector(const jobs::OutputLayout& layout, Collected collected,
                                     std::function<void(SharedTable)> hand_over) {
  if (collected != Collected::panes) check_final(layout);
  return std::make_unique<Collector>(layout, collected, std::move(hand_over));
}

}  // namespace tidemark::python
