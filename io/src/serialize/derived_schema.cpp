#include "serialize/derived_schema.hpp"

#include <fmt/core.h>

#include <set>
#include <span>

#include "protobuf/spare_fields.hpp"
#include "serialize/coercion.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/conversions.hpp"

namespace tidemark::io::detail::serialize {
namespace {

using Holds = DerivedType::Kind;

/// An object beyond these is written as JSON text. One with so many members is likely keyed by data, and each
/// new member would be a new version of the schema.
constexpr int deepest_derived_type = 12;
constexpr std::size_t most_inner_fields = 100;
constexpr std::size_t most_columns = 4000;

Holds kind_for(const Value& value) {
  using enum Value::Kind;
  switch (value.kind()) {
    case boolean: return Holds::boolean;
    case integer: return Holds::integer;
    case real:
    case decimal: return real_holds(value) ? Holds::real : Holds::text;
    case time: return Holds::time;
    case text:
    case cell: return is_utf8(value.as_text()) ? Holds::text : Holds::bytes;
    case list: return Holds::list;
    case object: return Holds::object;
    case null:
    case big_integer: break;
  }
  return Holds::text;
}

DerivedType* find_field(DerivedType& record, const std::string& name) {
  const auto found = std::ranges::find(record.fields, name, &DerivedType::name);
  return found == record.fields.end() ? nullptr : &*found;
}

class Widening {
 public:
  /// Protobuf has no unions, and its lists have neither nulls nor lists in them.
  explicit Widening(bool has_unions) : has_unions_(has_unions) {}

  void add_member(DerivedType& record, const Member& member, int depth) const {
    const std::string name = field_name_for(member.name);
    DerivedType* field = find_field(record, name);
    if (field == nullptr && record.fields.size() >= most_columns) return;
    if (field == nullptr) field = &record.fields.emplace_back(DerivedType{.name = name});
    const bool holds = add(*field, member.value, depth);
    if (field->number == 0 && !field->kinds.empty()) field->number = next_number(record);
    if (!holds) add_spare(record, name, member.value);
  }

 private:
  static int next_number(const DerivedType& record) {
    return std::ranges::max_element(record.fields, {}, &DerivedType::number)->number + 1;
  }

  static void add_spare(DerivedType& record, const std::string& field, const Value& value) {
    const auto add_as = [&](Holds kind, std::string_view type) {
      std::string name = protobuf::spare_name(field, type);
      if (find_field(record, name) == nullptr)
        record.fields.push_back({.name = std::move(name), .number = next_number(record), .kinds = {kind}});
    };
    if (value.is_number() && real_holds(value)) {
      add_as(Holds::real, "double");
    } else if (kind_for(value) == Holds::bytes) {
      add_as(Holds::bytes, "bytes");
    } else {
      add_as(Holds::text, "string");
    }
  }

  /// Returns whether the place now holds the value, if only as its text.
  bool add(DerivedType& place, const Value& value, int depth) const {
    if (value.is_null() || holds_as_it_is(place, value)) return true;
    Holds kind = kind_for(value);
    if (kind == Holds::list && !has_unions_ && value.as_list().empty() && place.kinds.empty()) return true;
    if (!can_have(place, kind, value, depth)) kind = Holds::text;
    if (!place.has(kind) && !place.kinds.empty() && !has_unions_)
      return place.has(Holds::bytes) || (place.has(Holds::text) && kind != Holds::bytes);
    if (!place.has(kind)) place.kinds.push_back(kind);

    if (kind == Holds::list) return add_items(place, value.as_list(), depth + 1);
    if (kind == Holds::object) {
      for (const Member& member : value.as_object()) add_member(place, member, depth + 1);
    }
    return true;
  }

  bool add_items(DerivedType& list, std::span<const Value> items, int depth) const {
    list.item.resize(1);
    DerivedType& each = list.item.front();
    // The first item would settle the type, and a double holds whole numbers too.
    if (std::ranges::count(items, Holds::real, kind_for) > 0 && each.kinds.empty())
      each.kinds.push_back(Holds::real);
    return std::ranges::all_of(items, [&](const Value& item) { return add(each, item, depth); });
  }

  static bool holds_as_it_is(const DerivedType& place, const Value& value) {
    if (place.has(Holds::bytes) && value.is_text()) return true;
    const Coercion lossless;
    return (place.has(Holds::integer) && lossless.integer(value, Fit::converted)) ||
           (place.has(Holds::real) && lossless.real(value, Fit::converted));
  }

  [[nodiscard]] bool can_have(const DerivedType& place, Holds kind, const Value& value, int depth) const {
    // In Avro both are a `long`, of which a union can have one.
    if (kind == Holds::integer || kind == Holds::time)
      return !place.has(kind == Holds::time ? Holds::integer : Holds::time);
    if (kind != Holds::list && kind != Holds::object) return true;
    if (depth >= deepest_derived_type) return false;
    if (kind == Holds::object) return can_have_members(place, value.as_object());
    return has_unions_ || is_repeatable(value.as_list());
  }

  static bool can_have_members(const DerivedType& place, std::span<const Member> members) {
    std::set<std::string> names;
    for (const Member& member : members) {
      if (!names.insert(field_name_for(member.name)).second) return false;
    }
    for (const DerivedType& field : place.fields) names.insert(field.name);
    return names.size() <= most_inner_fields;
  }

  static bool is_repeatable(std::span<const Value> items) {
    const auto is_real = [](const Value& item) { return item.is_number() && real_holds(item); };
    const auto is_like_the_first = [&](const Value& item) {
      const bool are_reals = is_real(item) && is_real(items.front());
      return !item.is_null() && item.kind() != Value::Kind::list &&
             (are_reals || kind_for(item) == kind_for(items.front()));
    };
    return std::ranges::all_of(items, is_like_the_first);
  }

  bool has_unions_;
};

}  // namespace

std::string field_name_for(std::string_view name) {
  std::string valid = name.empty() || is_digit(name.front()) ? "_" : "";
  for (const char c : name) {
    const bool is_kept = is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (const auto byte = static_cast<std::uint8_t>(c); byte >= 0x80) {
      valid += fmt::format("x{:02x}", byte);
    } else {
      valid += is_kept ? c : '_';
    }
  }
  return valid;
}

void suggest(DerivedType& record, const Value& example, bool has_unions) {
  for (const Member& member : example.as_object()) {
    if (find_field(record, field_name_for(member.name)) == nullptr)
      Widening(has_unions).add_member(record, member, 0);
  }
}

void widen(DerivedType& record, const Value& members, bool has_unions) {
  for (const Member& member : members.as_object()) Widening(has_unions).add_member(record, member, 0);
}

}  // namespace tidemark::io::detail::serialize
