#include "protobuf/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "text/text.hpp"
#include "tidemark/io/detail/value_path.hpp"

namespace tidemark::io::detail::protobuf {
namespace {

void require_shallow(std::size_t depth) {
  if (depth >= max_nesting) throw Malformed(fmt::format("it is nested over {} levels deep", max_nesting));
}

WireTag read_tag(WireReader& wire) {
  const WireTag tag{wire.varint()};
  if (!tag.is_valid()) throw Malformed("it has bytes that are no field");
  return tag;
}

struct RawValue {
  std::uint64_t bits = 0;
  std::string_view bytes;
};

RawValue read_raw(WireReader& wire, WireTag tag, std::size_t depth) {
  if (tag.type() == WireType::counted) return {.bytes = wire.counted()};
  if (tag.type() == WireType::group_end) throw Malformed("a group ends that did not begin");
  if (tag.type() != WireType::group_start) return {.bits = wire.word(tag.type())};
  require_shallow(depth + 1);
  for (const char* const begin = wire.position();;) {
    const char* const end = wire.position();
    const WireTag inner = read_tag(wire);
    if (inner.type() == WireType::group_end && inner.number() == tag.number()) return {.bytes = {begin, end}};
    read_raw(wire, inner, depth + 1);
  }
}

Value number_value(const FieldType& field, std::uint64_t bits) {
  const std::int64_t word = word_of(field.kind, bits);
  switch (field.kind) {
    case FieldType::Kind::uint64: return unsigned_value(bits);
    case FieldType::Kind::float32:
    case FieldType::Kind::float64: return Value::real(std::bit_cast<double>(word));
    case FieldType::Kind::boolean: return Value::boolean(word != 0);
    case FieldType::Kind::enumeration: {
      // A later schema may have more. Their numbers are text too, so that the field keeps one type.
      const auto symbol = field.symbols->find(static_cast<std::int32_t>(word));
      return symbol == field.symbols->end() ? Value::text(std::to_string(word)) : Value::text(symbol->second);
    }
    default: return Value::integer(word);
  }
}

}  // namespace

Value unsigned_value(std::uint64_t number) {
  return std::in_range<std::int64_t>(number) ? Value::integer(static_cast<std::int64_t>(number))
                                             : Value::big_integer(std::to_string(number));
}

MessageFields::MessageFields(const MessageType& type, std::span<const std::string_view> parts,
                             std::size_t depth, std::size_t& values)
    : type_(type), depth_(depth), values_(values) {
  require_shallow(depth);
  for (const std::string_view part : parts) note_fields(part);
  if (type.oneofs > 0) drop_cleared_members();
  if (!std::ranges::is_sorted(found_, {}, &Occurrence::field))
    std::ranges::sort(found_, {}, [](const Occurrence& each) { return std::pair{each.field, each.order}; });
  for (std::size_t i = 0; i < type.fields.size(); ++i) {
    if (type.fields[i].label == FieldType::Label::required && occurrences_of(i).empty())
      throw Malformed(fmt::format("it lacks the required field {}", in_quotes(type.fields[i].name)));
  }
}

void MessageFields::note_fields(std::string_view bytes) {
  for (WireReader wire(bytes); !wire.at_end();) {
    const WireTag tag = read_tag(wire);
    const RawValue raw = read_raw(wire, tag, depth_);
    const std::optional<std::size_t> index = type_.find(tag.number());
    if (!index) continue;
    const FieldType& field = type_.fields[*index];
    const bool is_packed = field.is_packed_as(tag.type());
    // libprotobuf would pass over it, and a message of some other type would read as a row of zeros.
    if (tag.type() != field.wire_type && !is_packed) {
      throw Malformed(
          fmt::format("field {}, {}, is written as another type", tag.number(), in_quotes(field.name)));
    }
    if (found_.size() >= max_values) spend(found_.size() + 1);
    found_.push_back({*index, found_.size(), is_packed, raw.bits, raw.bytes});
  }
}

void MessageFields::drop_cleared_members() {
  // For each oneof, the first of the last run of one member.
  boost::container::small_vector<Occurrence, 4> runs(type_.oneofs, Occurrence{.field = type_.fields.size()});
  for (const Occurrence& each : found_) {
    const std::optional<std::size_t>& oneof = type_.fields[each.field].oneof;
    if (oneof && runs[*oneof].field != each.field) runs[*oneof] = each;
  }
  const auto cleared = std::ranges::remove_if(found_, [&](const Occurrence& each) {
    const std::optional<std::size_t>& oneof = type_.fields[each.field].oneof;
    return oneof && each.order < runs[*oneof].order;
  });
  found_.erase(cleared.begin(), cleared.end());
}

void MessageFields::spend(std::size_t count) const {
  values_ += count;
  if (values_ > max_values)
    throw BadInput(fmt::format("the message has over {} million values; split it", max_values / 1'000'000));
}

MessageFields::Occurrences MessageFields::occurrences_of(std::size_t field) const {
  return std::ranges::equal_range(Occurrences{found_.data(), found_.size()}, field, {}, &Occurrence::field);
}

Value MessageFields::object() const {
  spend(type_.fields.size());
  std::vector<Member> members;
  members.reserve(type_.fields.size());
  for (std::size_t i = 0; i < type_.fields.size(); ++i) {
    if (!type_.fields[i].is_spare) members.push_back({type_.fields[i].name, field_value(i)});
  }
  return Value::object(std::move(members));
}

Value MessageFields::at(std::string_view path) const {
  if (type_.is_free_form()) return value_at(value(), path);
  const std::optional<MessageType::Step> step = type_.first_step(path);
  if (!step) return {};
  const FieldType& field = type_.fields[step->field];
  if (step->rest.empty()) return field_value(step->field);
  if (field.label == FieldType::Label::map) return value_at(field_value(step->field), step->rest);
  const Occurrences found = occurrences_of(step->field);
  if (field.message == nullptr || field.is_list_or_map() || found.empty()) return {};
  return merged(field, found, depth_ + 1).at(step->rest);
}

Value MessageFields::field_value(std::size_t index) const {
  const FieldType& field = type_.fields[index];
  const Occurrences found = occurrences_of(index);
  if (field.is_list_or_map()) require_shallow(depth_ + 1);
  for (const std::size_t spare : field.spares) {
    if (found.empty() && !occurrences_of(spare).empty()) return field_value(spare);
  }
  if (found.empty()) return field.absent;
  if (!field.is_list_or_map()) return single(field, found, depth_ + 1);
  return field.label == FieldType::Label::map ? map(field, found) : list(field, found);
}

Value MessageFields::single(const FieldType& field, Occurrences found, std::size_t depth) const {
  if (field.kind == FieldType::Kind::message) return merged(field, found, depth).value();
  return field.kind == FieldType::Kind::text ? Value::text(found.back().bytes)
                                             : number_value(field, found.back().bits);
}

Value MessageFields::list(const FieldType& field, Occurrences found) const {
  std::vector<Value> items;
  for (const Occurrence& each : found) {
    if (!each.is_packed) {
      spend(1);
      items.push_back(single(field, {&each, 1}, depth_ + 2));
      continue;
    }
    for (WireReader wire(each.bytes); !wire.at_end(); spend(1))
      items.push_back(number_value(field, wire.word(field.wire_type)));
  }
  return Value::list(std::move(items));
}

// Producers write entries in any order, so they are sorted, and equal maps are equal objects.
Value MessageFields::map(const FieldType& field, Occurrences found) const {
  spend(found.size());
  const FieldType& value_field = field.message->fields[1];
  const Occurrence empty;
  std::map<std::string, Value> entries;
  for (const Occurrence& each : found) {
    const MessageFields entry = merged(field, {&each, 1}, depth_ + 1);
    const bool lacks_message = value_field.message != nullptr && entry.occurrences_of(1).empty();
    entries.insert_or_assign(
        to_string(entry.field_value(0)),
        lacks_message ? single(value_field, {&empty, 1}, depth_ + 2) : entry.field_value(1));
  }
  std::vector<Member> members;
  members.reserve(entries.size());
  for (auto& [key, entry] : entries) members.push_back({key, std::move(entry)});
  return Value::object(std::move(members));
}

MessageFields MessageFields::merged(const FieldType& field, Occurrences found, std::size_t depth) const {
  boost::container::small_vector<std::string_view, 1> parts;
  for (const Occurrence& each : found) parts.push_back(each.bytes);
  return {*field.message, {parts.data(), parts.size()}, depth, values_};
}

}  // namespace tidemark::io::detail::protobuf
