#include "exec/scan_projector.hpp"

#include <algorithm>
#include <map>

#include "exec/projection.hpp"
#include "functions/kernel.hpp"

// Runs the filters and formulas of a source's steps on each chunk as soon as it is decoded. The chunk is then
// still in the cache, and a record that cannot be used still has its place in the input.

namespace tidemark::jobs {
namespace {

using tidemark::detail::Entries;
using tidemark::detail::Entry;
using tidemark::detail::Selection;

/// The records of a chunk that are still good. Usually that is all its items.
class GoodRecords {
 public:
  explicit GoodRecords(const Entries& entries)
      : are_all_(entries.kinds.empty() && entries.rows.empty()), size_(entries.size()) {
    if (are_all_) return;
    for (std::uint32_t item = 0; item < entries.size(); ++item) {
      if (entries.kinds[item] != Entry::Kind::record) continue;
      items_.push_back(item);
      rows_.push_back(static_cast<std::uint32_t>(entries.row(item)));
    }
    size_ = items_.size();
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t item(std::size_t record) const { return are_all_ ? record : items_[record]; }
  [[nodiscard]] Selection rows() const { return {size_, are_all_ ? nullptr : rows_.data()}; }

  /// The rows of some of the records. The result points into one of the arguments.
  [[nodiscard]] Selection rows_of(const Rows& records, Rows& scratch) const {
    if (are_all_) return {records.size(), records.data()};
    for (const std::uint32_t record : records) scratch.push_back(rows_[record]);
    return {scratch.size(), scratch.data()};
  }

  void mark_all(Entry::Kind kind, std::span<Entry::Kind> kinds) const {
    if (are_all_) std::ranges::fill(kinds.first(size_), kind);
    for (const std::uint32_t item : items_) kinds[item] = kind;
  }

 private:
  bool are_all_;
  std::size_t size_;
  Rows items_;
  Rows rows_;
};

/// What one branch has made of a chunk's good records.
struct Outcome {
  Failures failures;
  Rows kept;  ///< Empty if it keeps them all.
  bool keeps_all = true;
};

/// Each kept record's rows, end to end in a list.
Operand packed(const Frame& items, const std::vector<std::size_t>& outputs) {
  std::vector<Operand> columns;
  columns.reserve(outputs.size());
  for (const std::size_t position : outputs) columns.push_back(items.column(position));
  std::vector<Cursor> cursors(columns.begin(), columns.end());
  return Operand::computed([&](Vector& out) {
    std::vector<Value> values;
    for (std::size_t row = 0; row < items.size(); ++row) {
      for (Cursor& cursor : cursors) values.push_back(cursor[row]);
      if (row + 1 == items.size() || items.origin(row + 1) != items.origin(row))
        out.push_back(Value::list(std::exchange(values, {})));
    }
  });
}

/// The columns that a projection has computed, by position, with a value for each record that it keeps.
std::map<std::size_t, Operand> columns_made_by(const plan::Projection& projection, const Frame& result) {
  if (!projection.explodes.empty()) return {{projection.waiting, packed(result, projection.outputs)}};
  std::map<std::size_t, Operand> columns;
  for (const auto* list : {&projection.derivations, &projection.preparations}) {
    for (const plan::Compute& each : *list) columns[each.position] = result.column(each.position);
  }
  return columns;
}

Outcome run_branch(const plan::Projection& projection, const GoodRecords& good, Vectors& rows,
                   std::span<Vector> fields) {
  Outcome outcome;
  if (projection.is_idle()) return outcome;
  std::map<std::size_t, Operand> columns;
  {
    const Projector projector(projection, Frame(rows, good.rows(), outcome.failures), outcome.failures);
    const Frame& result = projector.result();
    outcome.keeps_all = projection.explodes.empty() && result.size() == good.size();
    if (!outcome.keeps_all) outcome.kept = result.origins();
    if (!projection.explodes.empty())
      outcome.kept.erase(std::ranges::unique(outcome.kept).begin(), outcome.kept.end());
    columns = columns_made_by(projection, result);
  }

  Rows scratch;
  const Selection places = outcome.keeps_all ? good.rows() : good.rows_of(outcome.kept, scratch);
  // A column may be a view of one that another replaces, so all are made before any is put in place.
  std::vector<std::pair<std::size_t, Operand>> made;
  for (auto& [position, values] : columns) {
    if (&values.vector() == &fields[position]) continue;
    made.emplace_back(position, Operand::computed([&, &own = values](Vector& out) {
                        std::move(own).store_at(places, out, rows.size());
                      }));
  }
  for (auto& [position, values] : made) {
    fields[position].clear();
    std::move(values).store(fields[position], rows.size());
  }
  return outcome;
}

void set_verdicts(Vector& verdicts, const Outcome& outcome, const GoodRecords& good, std::size_t row_count) {
  auto kept = outcome.kept.begin();
  for (std::size_t record = 0; record < good.size(); ++record) {
    const bool is_listed = kept != outcome.kept.end() && *kept == record;
    if (is_listed) ++kept;
    outcome.failures.has(record) ? push(verdicts, outcome.failures.reason(record))
                                 : push(verdicts, is_listed || outcome.keeps_all);
  }
  verdicts.spread(good.rows(), row_count);
}

void judge(const std::vector<Outcome>& outcomes, bool stops_at_bad, const GoodRecords& good,
           Entries& entries) {
  if (std::ranges::none_of(outcomes, &Outcome::keeps_all)) {
    const std::span<Entry::Kind> kinds = entries.kinds.dense(entries.size());
    good.mark_all(Entry::Kind::filtered, kinds);
    for (const Outcome& outcome : outcomes) {
      for (const std::uint32_t record : outcome.kept) kinds[good.item(record)] = Entry::Kind::record;
      // The branch must get it, to count it as bad.
      for (std::size_t record = 0; outcome.failures.any() && record < good.size(); ++record)
        if (outcome.failures.has(record)) kinds[good.item(record)] = Entry::Kind::record;
    }
  }
  if (std::ranges::none_of(outcomes, [](const Outcome& outcome) { return outcome.failures.any(); })) return;
  for (std::size_t record = 0; record < good.size(); ++record) {
    const auto fails = [record](const Outcome& outcome) { return outcome.failures.has(record); };
    const auto first = std::ranges::find_if(outcomes, fails);
    if (first != outcomes.end() && (stops_at_bad || std::ranges::all_of(outcomes, fails)))
      entries.reject(good.item(record), first->failures.reason(record));
  }
}

}  // namespace

void read_times(const plan::Scan::Clock& clock, const Vectors& rows, Entries& entries,
                std::span<Timestamp> times) {
  if (rows.size() == 0) return;
  const GoodRecords good(entries);
  Failures failures;
  const Operand values = clock.value(Frame(rows, good.rows(), failures));
  const bool is_whole_field = clock.value.position() && good.size() == entries.size();
  if (is_whole_field && clock.reader.read_all(values.vector(), times)) return;
  Cursor cursor{values};
  for (std::size_t record = 0; record < good.size(); ++record) {
    try {
      if (failures.has(record)) throw BadInput(failures.reason(record));
      times[good.item(record)] = clock.reader(cursor[record]);
    } catch (const BadInput& error) {
      entries.reject(good.item(record), error.what());
    }
  }
}

ScanProjector::ScanProjector(const plan::Scan& scan)
    : positions_(scan.positions),
      width_(scan.width),
      time_position_(scan.time_position),
      branches_(scan.branches),
      stops_at_bad_(scan.resolved->on_bad() == OnBad::stop) {}

void ScanProjector::operator()(Vectors& rows, Entries& entries) const {
  if (rows.size() == 0) return;
  const std::span<Vector> fields = rows.rearrange(positions_, width_);
  const GoodRecords good(entries);
  if (time_position_) {
    const std::span<std::int64_t> times = fields[*time_position_].fill_words(Value::Kind::time, rows.size());
    if (good.size() < times.size()) std::ranges::fill(times, 0);
    for (std::size_t record = 0; record < good.size(); ++record)
      times[good.rows()[record]] = entries.times[good.item(record)].time_since_epoch().count();
  }
  std::vector<Outcome> outcomes;
  outcomes.reserve(branches_.size());
  for (const auto& [projection, verdict] : branches_) {
    outcomes.push_back(run_branch(projection, good, rows, fields));
    if (verdict) set_verdicts(fields[*verdict], outcomes.back(), good, rows.size());
  }
  // What only the items of a list had is left empty.
  for (Vector& field : fields) {
    if (field.size() == 0) field.spread({}, rows.size());
  }
  judge(outcomes, stops_at_bad_, good, entries);
}

}  // namespace tidemark::jobs
