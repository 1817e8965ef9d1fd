#include "tidemark/io/detail/change_parser.hpp"

#include <algorithm>

#include "changes/debezium.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/connect.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/value_path.hpp"
#include "tidemark/io/message.hpp"

namespace tidemark::io::detail {
namespace {

/// The positions that a change row has behind the table's row.
struct ChangeRow {
  static constexpr std::size_t kind = TableRow::width;
  static constexpr std::size_t identity = kind + 1;
  static constexpr std::size_t former_identity = kind + 2;  ///< Null unless an update has changed the key.
  static constexpr std::size_t log_offset = kind + 3;
  static constexpr std::size_t log_time = kind + 4;
  static constexpr std::size_t of_snapshot = kind + 5;
};

static_assert(ChangeRow::of_snapshot + 1 == ChangeParser::width);

// The positions in a row of the `source_fields`. Only messages have the last two.
constexpr std::size_t source_record = 0;
constexpr std::size_t source_key = 1;
constexpr std::size_t source_tombstone = 2;

std::span<const Member> members_in(const Value& value) {
  return value.kind() == Value::Kind::object ? value.as_object() : std::span<const Member>{};
}

/// Bytes that are the same for values that print alike, as the keys of a grouping are.
std::string identity_of(const std::vector<Member>& key) {
  Encoder identity;
  for (const auto& [name, value] : key) {
    identity.put_byte(value.is_null() ? 0 : 1);
    identity.put_text(to_string(value));
  }
  return std::string(identity.bytes());
}

/// A key that is no object is a field by itself.
std::vector<Member> fields_of_key(const Value& key) {
  if (key.kind() != Value::Kind::object) return {{std::string(Message::key_field), key}};
  return {key.as_object().begin(), key.as_object().end()};
}

void add_missing(Value& record, const std::vector<Member>& fields) {
  const auto is_there = [&](const Member& field) {
    return find_at(members_in(record), field.name) != nullptr;
  };
  if (record.is_null() || std::ranges::all_of(fields, is_there)) return;
  std::vector<Member> members;
  std::ranges::remove_copy_if(fields, std::back_inserter(members), is_there);
  members.insert(members.end(), record.as_object().begin(), record.as_object().end());
  record = Value::object(std::move(members));
}

/// A key that Java's `LongSerializer` wrote, for one, is not the text of its field.
bool is_printable(std::string_view text) {
  std::string shown;
  append_printable(shown, text, false);
  return shown == text;
}

}  // namespace

TableRow::Location TableRow::locate(const std::string& field, bool of_messages) {
  if (field == Field::whole_record) return {record, ""};
  if (field == "_time") return {time, ""};
  if (const auto path = path_after(Message::key_field, field); path && of_messages)
    return {key, std::string(*path)};
  return {is_place_field(field, of_messages) ? place : record, field};
}

Value TableRow::value_of(const Row& row, const Location& location) {
  return value_at(row[location.position], location.path);
}

ChangeParser::ChangeParser(ChangeOptions options, const std::vector<Field>& fields, bool of_messages,
                           Notify notify)
    : options_(std::move(options)),
      of_messages_(of_messages),
      notify_(std::move(notify)),
      source_fields_{{std::string(Field::whole_record)}},
      first_place_(of_messages ? source_tombstone + 1 : source_record + 1) {
  if (!of_messages && options_.primary_key.empty()) {
    throw InvalidPipeline(
        advice("the records of files have no key that tells which row they change; name its fields with "
               "--primary-key"));
  }
  if (of_messages) {
    source_fields_.push_back({std::string(Message::key_field)});
    source_fields_.push_back({std::string(Message::tombstone_field)});
  }
  for (const Field& field : fields) {
    const auto [position, path] = TableRow::locate(field.name, of_messages);
    if (position == TableRow::place && std::ranges::count(source_fields_, path, &Field::name) == 0)
      source_fields_.push_back({path});
    if (position == TableRow::record && !path.empty() && !path.starts_with('_')) columns_.push_back(path);
  }
}

bool ChangeParser::parse(Row& row, Timestamp& time) const {
  const bool is_debezium = options_.format == ChangeFormat::debezium;
  Value key = of_messages_ ? key_without_envelope(std::move(row[source_key])) : Value{};
  const bool has_payload = !of_messages_ || !row[source_tombstone].as_boolean();
  Value record = has_payload ? without_envelope(std::move(row[source_record])) : Value{};
  const bool is_tombstone = record.is_null();
  if (!is_tombstone && record.kind() != Value::Kind::object) refuse_value(record, "payload", "a record");
  ChangeEvent event{.kind = ChangeKind::remove};
  if (!is_tombstone) event = (is_debezium ? debezium_event : upsert_event)(std::move(record));

  const Timestamp own_time = event.time.value_or(time);
  // Debezium's tombstone has only the time at which it was sent, which a connector's lag puts far ahead.
  time = is_debezium && is_tombstone ? min_time : own_time;
  if (!event.kind) return false;

  Row change(width);
  if (event.kind != ChangeKind::truncate) {
    const std::optional<std::string> identity = identify(event.row, key);
    // The event before it has removed the row.
    if (!identity && is_tombstone && is_debezium) return false;
    if (!identity) refuse_keyless(event.row);
    change[ChangeRow::identity] = Value::text(*identity);
    if (const auto former = primary_key_in(event.before, {}); former && identity_of(*former) != *identity)
      change[ChangeRow::former_identity] = Value::text(identity_of(*former));
  }
  if (event.kind == ChangeKind::upsert) check_spelling(event.row);

  std::vector<Member> places;
  for (std::size_t i = first_place_; i < source_fields_.size(); ++i)
    places.push_back({source_fields_[i].name, std::move(row[i])});
  if (!places.empty()) change[TableRow::place] = Value::object(std::move(places));
  if (own_time != min_time) change[TableRow::time] = Value::time(own_time);
  change[TableRow::record] = std::move(event.row);
  change[TableRow::key] = std::move(key);
  change[ChangeRow::kind] = Value::integer(static_cast<std::int64_t>(*event.kind));
  change[ChangeRow::log_offset] = Value::text(event.position.offset);
  change[ChangeRow::log_time] = Value::time(event.position.time);
  change[ChangeRow::of_snapshot] = Value::boolean(event.position.of_snapshot);
  row = std::move(change);
  return true;
}

/// Each field is looked for in the record, and then in the message's key.
std::optional<std::vector<Member>> ChangeParser::primary_key_in(const Value& record, const Value& key) const {
  const std::vector<std::string>& names = options_.primary_key;
  if (names.empty()) return std::nullopt;
  const bool key_is_the_field = names.size() == 1 && key.kind() != Value::Kind::object;
  std::vector<Member> fields;
  for (const std::string& name : names) {
    Value value = value_at(record, name);
    if (value.is_null()) value = value_at(key, name);
    if (value.is_null() && key_is_the_field && is_printable(text_of(key))) value = key;
    if (value.is_null()) return std::nullopt;
    fields.push_back({name, std::move(value)});
  }
  return fields;
}

/// Which row the record is, if that can be told. It gains the fields of its key that it lacks.
std::optional<std::string> ChangeParser::identify(Value& record, const Value& key) const {
  std::optional<std::vector<Member>> fields = primary_key_in(record, key);
  const bool is_by_message = options_.primary_key.empty();
  if (is_by_message && !key.is_null()) fields = fields_of_key(key);
  if (!fields) return std::nullopt;
  add_missing(record, *fields);
  if (is_by_message) std::ranges::sort(*fields, {}, &Member::name);
  return identity_of(*fields);
}

void ChangeParser::refuse_keyless(const Value& record) const {
  const std::vector<std::string>& names = options_.primary_key;
  if (names.empty()) {
    throw BadInput(advice(
        "the message has no key that tells which row it changes; name the key's fields with --primary-key"));
  }
  const auto is_lacking = [&](const std::string& name) { return value_at(record, name).is_null(); };
  const std::string& name = *std::ranges::find_if(names, is_lacking);
  if (record.is_null()) {
    throw BadInput(advice(
        "the removal has no row, and no key that holds the field {}; give --primary-key the fields of the "
        "messages' keys, or leave it out",
        in_quotes(name)));
  }
  const std::vector<std::string> others = paths_in(record.as_object());
  throw BadInput(
      fmt::format("the row has no value for {}, which is in its primary key; {}", in_quotes(name),
                  std::ranges::count(others, name) > 0 ? "correct the record" : suggest_name(name, others)));
}

/// Only the first row is looked at, since the rows of a table all have the same columns.
void ChangeParser::check_spelling(const Value& record) const {
  if (!notify_ || has_checked_spelling_.load(std::memory_order_relaxed) ||
      has_checked_spelling_.exchange(true))
    return;
  for (const std::string& name : columns_) {
    const std::span<const Member> members = record.as_object();
    const auto leads_there = [&](const Member& member) { return path_after(member.name, name).has_value(); };
    if (std::ranges::any_of(members, leads_there)) continue;
    notify_(fmt::format("WARNING: the table's first row has no field {}; {}", in_quotes(name),
                        suggest_name(name, paths_in(members))));
  }
}

ChangeKind ChangeParser::kind_of(const Row& change) {
  return static_cast<ChangeKind>(change[ChangeRow::kind].as_integer());
}

bool ChangeParser::is_dated_removal(const Row& change) {
  return kind_of(change) != ChangeKind::upsert &&
         (!change[TableRow::time].is_null() || change[TableRow::record].is_null());
}

std::vector<Change<std::string, Row>> ChangeParser::changes_in(const Row& change, Timestamp event_time) {
  const Value time = event_time == min_time ? change[TableRow::time] : Value::time(event_time);
  const auto change_of = [&](ChangeKind kind, const Value& identity) {
    return Change<std::string, Row>{
        .kind = kind,
        .key = std::string(text_of(identity)),
        .time = time.is_null() ? min_time : time.as_time(),
        .position = {std::string(change[ChangeRow::log_offset].as_text()),
                     change[ChangeRow::log_time].as_time(), change[ChangeRow::of_snapshot].as_boolean()}};
  };
  std::vector<Change<std::string, Row>> changes;
  if (const Value& former = change[ChangeRow::former_identity]; !former.is_null())
    changes.push_back(change_of(ChangeKind::remove, former));
  changes.push_back(change_of(kind_of(change), change[ChangeRow::identity]));
  if (changes.back().kind == ChangeKind::upsert)
    changes.back().row = {change[TableRow::record], change[TableRow::key], time, change[TableRow::place]};
  return changes;
}

Row ChangeParser::merge(std::optional<Row> old, const Row& row) const {
  Row merged = row;
  Value& record = merged[TableRow::record];
  if (options_.format == ChangeFormat::debezium &&
      std::ranges::any_of(record.as_object(), is_unavailable, &Member::value))
    record = with_available_values(record, old ? (*old)[TableRow::record] : Value{});
  // A row that is written again as it was keeps its time and its place, and so is no change.
  if (old && (*old)[TableRow::record] == record) return std::move(*old);
  return merged;
}

Value ChangeParser::with_available_values(const Value& record, const Value& old) const {
  std::vector<Member> members(record.as_object().begin(), record.as_object().end());
  for (auto& [name, value] : members) {
    if (!is_unavailable(value)) continue;
    const Value* const known = find_member(old, name);
    value = known != nullptr ? *known : Value{};
    if (known != nullptr || !notify_ || has_lacked_a_value_.exchange(true)) continue;
    notify_(fmt::format(
        "WARNING: a change leaves out the unchanged value of {}, and its key has no earlier row, so it is "
        "null; give the database's table REPLICA IDENTITY FULL",
        in_quotes(name)));
  }
  return Value::object(std::move(members));
}

}  // namespace tidemark::io::detail
