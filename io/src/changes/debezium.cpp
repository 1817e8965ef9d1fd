#include "changes/debezium.hpp"

#include <algorithm>
#include <array>

#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::io::detail {
namespace {

/// Some connectors date a snapshot's rows 0.
std::optional<Timestamp> milliseconds_in(const Value& record, const char* name) {
  const Value number = to_number_or_null(member_of(record, name));
  const Duration since_1970{integer_of(number, 0)};
  if (since_1970 <= Duration{} || since_1970 > end_of_global_window.time_since_epoch()) return std::nullopt;
  return Timestamp{since_1970};
}

/// A change's offset in the log of PostgreSQL, MySQL, MariaDB or SQL Server.
std::string log_offset(const Value& source) {
  Encoder offset;
  if (const Value& lsn = member_of(source, "lsn"); lsn.kind() == Value::Kind::integer) {
    offset.put_signed(lsn.as_integer());
  } else if (const std::string_view file = text_of(member_of(source, "file")); !file.empty()) {
    // The number that ends the name gains a digit after 999999.
    offset.put_unsigned(file.size());
    offset.put_text(file);
    offset.put_signed(integer_of(member_of(source, "pos"), 0));
  } else {
    offset.put_bytes(text_of(member_of(source, "commit_lsn")));
  }
  return std::string(offset.bytes());
}

/// MongoDB's documents come as the text of JSON.
Value row_in(const Value& event, const char* name) {
  const Value& row = member_of(event, name);
  Value read = row.is_text() ? parse_json(row.as_text()).value_or(row) : row;
  if (!read.is_null() && read.kind() != Value::Kind::object) refuse_value(row, name, "a row");
  return read;
}

/// A flattened row may have a column named `op`, or `source`.
bool is_whole_event(const Value& record) {
  if (!member_of(record, "op").is_text()) return false;
  return find_member(record, "after") != nullptr || find_member(record, "before") != nullptr ||
         member_of(record, "source").kind() == Value::Kind::object;
}

ChangeEvent flattened_event(Value record) {
  std::optional<Timestamp> time = milliseconds_in(record, "__source_ts_ms");
  if (!time) time = milliseconds_in(record, "__ts_ms");
  const bool is_delete = text_of(member_of(record, "__op")) == "d";
  ChangeEvent event = upsert_event(std::move(record));
  if (is_delete) event.kind = ChangeKind::remove;
  event.time = time;
  return event;
}

constexpr std::string_view unavailable = "__debezium_unavailable_value";

bool spells_unavailable(const Value& value) {
  // The second is for bytes in JSON without a schema, and the third for an `hstore`.
  constexpr std::array<std::string_view, 3> spellings{
      unavailable, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
      R"({"__debezium_unavailable_value":"__debezium_unavailable_value"})"};
  return std::ranges::count(spellings, text_of(value)) > 0;
}

}  // namespace

ChangeEvent debezium_event(Value record) {
  if (!is_whole_event(record)) return flattened_event(std::move(record));
  const Value& source = member_of(record, "source");
  const Value& op = member_of(record, "op");
  const std::string_view letter = op.as_text();
  ChangeEvent event{.time = milliseconds_in(source, "ts_ms")};
  if (event.time) event.position = {log_offset(source), *event.time, letter == "r"};
  if (!event.time) event.time = milliseconds_in(record, "ts_ms");

  if (letter == "c" || letter == "r" || letter == "u") {
    event.kind = ChangeKind::upsert;
    event.row = row_in(record, "after");
    if (event.row.is_null())
      refuse_value(event.row, "after", "the changed row", "have the connector capture whole rows");
    if (letter == "u") event.before = row_in(record, "before");
  } else if (letter == "d") {
    event.kind = ChangeKind::remove;
    event.row = row_in(record, "before");
  } else if (letter == "t") {
    event.kind = ChangeKind::truncate;
  } else if (letter != "m") {
    refuse_value(op, "op", "one of Debezium's c, r, u, d, t and m");
  }
  return event;
}

ChangeEvent upsert_event(Value record) {
  constexpr const char* mark = "__deleted";
  const Value* const deleted = find_member(record, mark);
  if (deleted == nullptr) return {.kind = ChangeKind::upsert, .row = std::move(record)};
  const bool removes = to_boolean(*deleted, mark) == Value::boolean(true);
  std::vector<Member> members(record.as_object().begin(), record.as_object().end());
  std::erase_if(members, [&](const Member& member) { return member.name == mark; });
  return {.kind = removes ? ChangeKind::remove : ChangeKind::upsert,
          .row = Value::object(std::move(members))};
}

bool is_unavailable(const Value& value) {
  if (value.kind() == Value::Kind::object) return find_member(value, unavailable) != nullptr;
  if (value.kind() != Value::Kind::list) return spells_unavailable(value);
  // An array of UUIDs has the one that is named by the text, and an array of integers has the text's bytes.
  constexpr std::string_view as_uuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";
  const std::span<const Value> items = value.as_list();
  if (items.size() == 1) return spells_unavailable(items[0]) || text_of(items[0]) == as_uuid;
  return std::ranges::equal(items, unavailable,
                            [](const Value& item, char letter) { return item == Value::integer(letter); });
}

}  // namespace tidemark::io::detail
