#include "exec/stages.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "exec/aggregator.hpp"
#include "exec/stateless.hpp"
#include "functions/logic.hpp"
#include "functions/members.hpp"
#include "tidemark/changes.hpp"
#include "tidemark/jobs/key.hpp"
#include "tidemark/keyed_stream.hpp"

// Adds the plan's steps that keep state: dedupes, groupings, tops, joins and lookups in streams. Their names
// and definitions go into checkpoints, so neither may change.

namespace tidemark::jobs {
namespace {

KeyedStream<Key, Row> keyed(const Stream<Row>& rows, const std::vector<std::size_t>& positions) {
  return {rows, keys_at(positions)};
}

/// Names a stage, and says what a checkpoint compares of it.
template <class T, class In>
StageOutput<T, In> described(const StageOutput<T, In>& output, const std::string& name,
                             const plan::Stage& stage) {
  output.named(name);
  for (const auto& [part, definition] : stage.definition) output.defined_by(part, definition);
  return output;
}

template <class T, class In>
std::optional<Stream<Late<In>>> late_of(const StageOutput<T, In>& output, const plan::Stage& stage,
                                        const WholeRecords* whole) {
  if (stage.has_late_output) return output.late();
  return whole == nullptr ? std::nullopt : std::optional{whole->late_of(output)};
}

const Row* row_of(const Row& row) { return &row; }
const Row* row_of(const std::optional<Row>& row) { return row ? &*row : nullptr; }

using LateSide = Late<std::variant<Row, Row>>;

/// The record that a join or a lookup has dropped, as an object; or null, if it has been given before.
Value dropped_record(const plan::Stage& stage, const plan::FieldPositions& fields, const LateSide& late) {
  const Row& row = late.value.index() == 0 ? std::get<0>(late.value) : std::get<1>(late.value);
  const auto is_whole = [](const auto& field) { return field.first == Field::whole_record; };
  return stage.has_late_output ? row[std::ranges::find_if(fields, is_whole)->second]
                               : WholeRecords::record_of(row, late.place, late.time, fields);
}

/// The record that a join has dropped, with the name of its side.
Late<Row> late_record(const plan::Join& join, const LateSide& late) {
  const plan::Join::Side& side = join.sides.at(late.value.index());
  const Value record = dropped_record(join, side.fields, late);
  if (!join.has_late_output && record.is_null()) return {Row(1), late.time, late.watermark, late.place};
  std::vector<Member> members = members_of(record);
  set_member(members, "_from", Value::text(side.name));
  return {{Value::object(std::move(members))}, late.time, late.watermark, late.place};
}

/// The left row and then the right, with nulls for a right row that is missing.
Row concatenated(Row left, const Row* right, std::size_t width) {
  if (right != nullptr) left.insert(left.end(), right->begin(), right->end());
  left.resize(width);
  return left;
}

std::vector<std::size_t> first_positions(std::size_t count) {
  std::vector<std::size_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

/// A record without its layout. One that an earlier job has stored is given the fields that this one uses.
Row as_laid_out(Row record, const plan::Lookup& lookup) {
  if (lookup.layout.empty()) return record;
  const Value layout = std::move(record.back());
  record.pop_back();
  if (layout.as_text() == lookup.layout) return record;

  std::map<std::string_view, Value> stored;
  std::string_view names = layout.as_text();
  for (Value& value : std::span(record).subspan(lookup.key_width)) {
    const std::size_t end = names.find('\0');
    stored.emplace(names.substr(0, end), std::move(value));
    names.remove_prefix(end + 1);
  }
  record.resize(lookup.key_width);
  for (const auto& [name, position] : std::span(lookup.fields).subspan(lookup.key_width))
    record.push_back(stored.contains(name) ? stored.at(name)
                                           : member_at(stored.at(Field::whole_record), name));
  return record;
}

StageStreams add_lookup_stage(const Stream<Row>& records, const Stream<Row>& table,
                              const plan::Lookup& lookup, const WholeRecords* whole) {
  const std::vector<std::size_t> key = first_positions(lookup.key_width);
  const auto found =
      described(keyed(records, key).lookup(keyed(table, key)), lookup.names.main("lookup"), lookup);
  // A retraction finds what its record was given by their bytes.
  if (tidemark::detail::windowing_of(records.port()).traits.retracts) {
    std::string fields = lookup.layout;
    std::ranges::replace(fields, '\0', ' ');
    found.defined_by("record", fields);
  }
  const auto as_record = [lookup](const LateSide& late) {
    return Late<Row>{{dropped_record(lookup, lookup.fields, late)}, late.time, late.watermark, late.place};
  };
  std::optional<Stream<Late<Row>>> late;
  if (const auto dropped = late_of(found, lookup, whole))
    late = dropped->map(as_record).named(lookup.names("late"));
  const auto concatenate = [lookup](const Joined<Row, std::optional<Row>>& match) {
    return concatenated(as_laid_out(match.left, lookup), row_of(match.right),
                        lookup.fields.size() + lookup.table_width);
  };
  return {found.map(concatenate).named(lookup.names("pairs")), late};
}

template <class Matches>
StageStreams side_by_side(const Matches& matches, const plan::Join& join, const WholeRecords* whole) {
  std::optional<Stream<Late<Row>>> late;
  if (const auto dropped = late_of(described(matches, join.names("join"), join), join, whole))
    late = dropped->map(std::bind_front(late_record, join)).named(join.names("join.late"));
  const auto concatenate = [width = join.sides[0].fields.size() +
                                    join.sides[1].fields.size()](const typename Matches::value_type& match) {
    return concatenated(match.value.left, row_of(match.value.right), width);
  };
  return {matches.map(concatenate).named(join.names("join.pairs")), late};
}

std::vector<Row> ranked(std::vector<Row> best) {
  std::int64_t rank = 0;
  for (Row& row : best) row.push_back(Value::integer(++rank));
  return best;
}

}  // namespace

StageStreams add_dedupe(const Stream<Row>& input, const plan::Dedupe& dedupe, const WholeRecords* whole) {
  const Stream<Row> records = input.with_firing({.allowed_lateness = dedupe.lateness});
  const auto whose_id_is = [&](bool absent, std::string_view role) {
    return add_filter(records, "filter", absence_of(Expression::column(dedupe.key, {}), absent))
        .named(dedupe.names(role));
  };
  const auto firsts = described(keyed(whose_id_is(false, "with id"), {dedupe.key}).deduplicate(dedupe.within),
                                dedupe.names("dedupe"), dedupe);
  const auto late = late_of(firsts, dedupe, whole);
  return {flatten<Row>(firsts, whose_id_is(true, "without id")).named(dedupe.names("flatten")), late};
}

StageStreams add_group(const Stream<Row>& input, const plan::Group& group, const WholeRecords* whole) {
  namespace engine = tidemark::detail;
  const StageOutput<Row, Row> panes{
      engine::add_grouping(input.port(), "combine", {keys_at(group.keys).all, engine::signature<Key>()},
                           make_aggregator(group, engine::is_table(input.port())), engine::make_column<Row>,
                           group.fills_gaps ? engine::Gaps::filled : engine::Gaps::left)};
  return {panes, late_of(described(panes, group.names.main("aggregate"), group), group, whole)};
}

StageStreams add_join(const Stream<Row>& left, const Stream<Row>& right, const plan::Join& join,
                      const WholeRecords* whole) {
  const std::vector<std::size_t> key = first_positions(join.key_width);
  const Within within{join.earliest, join.latest};
  if (join.keeps_unmatched)
    return side_by_side(keyed(left, key).left_join(keyed(right, key), within), join, whole);
  return side_by_side(keyed(left, key).join(keyed(right, key), within), join, whole);
}

StageStreams add_lookup(const Stream<Row>& records, const Stream<Row>& table, const plan::Lookup& lookup,
                        const WholeRecords* whole) {
  // A record with a null in its key can have no row, so it need not wait, and is never late. But the new half
  // of an update must not overtake its retraction.
  if (tidemark::detail::windowing_of(records.port()).traits.retracts)
    return add_lookup_stage(records, table, lookup, whole);
  Expression has_key = absence_of(Expression::column(0, {}), false);
  for (std::size_t part = 1; part < lookup.key_width; ++part)
    has_key = both(has_key, absence_of(Expression::column(part, {}), false));
  const auto [found, late] = add_lookup_stage(
      add_filter(records, "filter", has_key).named(lookup.names("with key")), table, lookup, whole);
  const auto with_nulls = [lookup](const Row& record) {
    return concatenated(as_laid_out(record, lookup), nullptr, lookup.fields.size() + lookup.table_width);
  };
  const Stream<Row> others = add_filter(records, "filter", absence_of(only_where(has_key, has_key)))
                                 .named(lookup.names("without key"))
                                 .map(with_nulls)
                                 .named(lookup.names("nulls"));
  return {flatten<Row>(found, others).named(lookup.names("flatten")), late};
}

Stream<Row> add_top(const Stream<Row>& input, const plan::Top& top) {
  namespace engine = tidemark::detail;
  const auto no_key = engine::key_functions<Row>([](const Row& /*row*/, Encoder& /*key*/) {});
  const StageOutput<std::vector<Row>, Row> best{
      engine::add_grouping(input.port(), "combine", {no_key.all, engine::signature<engine::NoKey>()},
                           make_top_aggregator(top), engine::make_column<std::vector<Row>>)};
  return described(best, top.names("top"), top).flat_map(ranked).named(top.names("rank"));
}

}  // namespace tidemark::jobs
