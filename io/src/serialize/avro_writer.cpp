#include <boost/algorithm/hex.hpp>
#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <iterator>
#include <map>
#include <unordered_map>
#include <utility>

#include "avro/defaults.hpp"
#include "avro/schema.hpp"
#include "serialize/record_writer.hpp"

namespace tidemark::io::detail::serialize {
namespace {

using avro::Type;

void put_long(std::string& out, std::int64_t number) { put_varint(out, zigzag(number)); }
void put_count(std::string& out, std::size_t count) { put_long(out, static_cast<std::int64_t>(count)); }

void put_sized(std::string& out, std::string_view bytes) {
  put_count(out, bytes.size());
  out += bytes;
}

std::optional<std::string> uuid_bytes(const Value& value) try {
  if (!value.is_text()) return std::nullopt;
  std::string digits(value.as_text());
  std::erase(digits, '-');
  return boost::algorithm::unhex(digits);
} catch (const boost::algorithm::hex_decode_error&) {
  return std::nullopt;
}

/// With what its logical type asks of a value.
std::string avro_type_name(const Type& type) {
  std::string name = avro::describe(type);
  switch (type.logical.kind) {
    case Logical::Kind::none: break;
    case Logical::Kind::date: return "date";
    case Logical::Kind::time_of_day: return "time of day";
    case Logical::Kind::timestamp:
    case Logical::Kind::local_timestamp: return "timestamp";
    case Logical::Kind::decimal:
      return "decimal(" + std::to_string(type.logical.precision) + ", " + std::to_string(type.logical.scale) +
             ")";
    case Logical::Kind::big_decimal: return "big-decimal";
    case Logical::Kind::uuid: return "uuid";
  }
  return name;
}

class AvroWriter final : public RecordWriter {
 public:
  AvroWriter(avro::SharedSchema schema, std::string text)
      : schema_(std::move(schema)), text_(std::move(text)) {}

  std::string type_name() const override {
    const Type& root = schema_->root();
    return root.name.empty() ? avro::describe(root) : root.name;
  }

  std::optional<DerivedType> derived_type() const override { return derived_type_of(schema_->root()); }

  std::int32_t register_in(registry::Client& client, const std::string& subject) const override {
    return client.register_schema(subject, registry::SchemaType::avro, text_);
  }

  std::string frame_for(std::int32_t id) const override { return registry::frame_for(id); }

 private:
  /// What is worked out once for each type.
  struct Known {
    std::string name;
    std::map<std::string, std::size_t, std::less<>> places;  // Of its fields or symbols.
    std::vector<std::optional<Value>> defaults;
  };

  bool omits_empty_lists() const override { return false; }

  /// A schema that is no record, as a key's seldom is, is that of the only column.
  bool write_record(std::string& out, const Value& record) override {
    const Type& root = schema_->root();
    const auto takes_objects = [](const Type* type) {
      return type->kind == Type::Kind::record || type->kind == Type::Kind::map;
    };
    const std::span<const Member> columns = record.as_object();
    if (takes_objects(&root) || std::ranges::any_of(root.branches, takes_objects) || columns.size() != 1)
      return write(out, root, record, Fit::converted);
    return write_member(out, root, columns.front().name, columns.front().value);
  }

  bool write_member(std::string& out, const Type& type, std::string_view name, const Value& value) {
    return within(name, [&] { return write(out, type, value, Fit::as_text); });
  }

  bool write(std::string& out, const Type& type, const Value& value, Fit fit) {
    const Value::Kind kind = value.kind();
    if (type.kind == Type::Kind::choice) return write_union(out, type, value);
    if (type.kind == Type::Kind::record && kind == Value::Kind::object)
      return write_fields(out, type, value.as_object());
    if (type.kind == Type::Kind::map && kind == Value::Kind::object)
      return write_map(out, *type.items, value.as_object());
    if (type.kind == Type::Kind::array && kind == Value::Kind::list)
      return write_array(out, *type.items, value.as_list());
    return write_scalar(out, type, value, fit) || refuse(value, known(type).name);
  }

  /// The first branch that is of the value's own kind, or else the first that it can be converted to.
  bool write_union(std::string& out, const Type& type, const Value& value) {
    const std::size_t start = out.size();
    bool has_misfit = false;  // Of something within the value, which says more than its own would.
    for (const Fit fit : {Fit::exact, Fit::converted, Fit::as_text}) {
      if (fit > terms().in_unions) break;
      for (std::size_t i = 0; i < type.branches.size(); ++i) {
        const Type& branch = *type.branches[i];
        const bool is_nested = nests(branch, value);
        if (is_nested && fit != Fit::exact) continue;
        out.resize(start);
        put_count(out, i);
        if (is_nested ? write(out, branch, value, fit) : write_scalar(out, branch, value, fit)) return true;
        has_misfit = has_misfit || is_nested;
      }
    }
    return !has_misfit && refuse(value, known(type).name);
  }

  static bool nests(const Type& type, const Value& value) {
    if (value.kind() == Value::Kind::list) return type.kind == Type::Kind::array;
    return value.kind() == Value::Kind::object &&
           (type.kind == Type::Kind::record || type.kind == Type::Kind::map);
  }

  static bool takes_null(const Type& type) {
    return type.kind == Type::Kind::null ||
           std::ranges::count(type.branches, Type::Kind::null, &Type::kind) > 0;
  }

  bool write_fields(std::string& out, const Type& record, std::span<const Member> members) {
    const Known& facts = known(record);
    boost::container::small_vector<const Value*, 32> values(record.fields.size());
    for (const Member& member : members) {
      auto place = facts.places.find(member.name);
      if (place == facts.places.end()) place = facts.places.find(field_name_for(member.name));
      if (place == facts.places.end()) {
        if (!pass_over(member)) return false;
      } else if (std::exchange(values[place->second], &member.value) != nullptr) {
        return refuse_field(place->first, "would get the values of two");
      }
    }
    const Value null;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Type::Field& field = record.fields[i];
      const std::optional<Value>& usual = facts.defaults[i];
      // A selected column is null in a record that lacks it.
      if (usual && values[i] != nullptr && values[i]->is_null() && !takes_null(*field.type))
        values[i] = nullptr;
      const Value& absent = usual ? *usual : null;
      if (write_member(out, *field.type, field.name, values[i] != nullptr ? *values[i] : absent)) continue;
      return values[i] == nullptr && refuse_field(field.name, "is missing, and has no default");
    }
    return true;
  }

  bool write_array(std::string& out, const Type& type, std::span<const Value> items) {
    if (!items.empty()) put_count(out, items.size());
    for (const Value& item : items) {
      if (!write(out, type, item, Fit::as_text)) return false;
    }
    put_count(out, 0);
    return true;
  }

  bool write_map(std::string& out, const Type& type, std::span<const Member> members) {
    if (!members.empty()) put_count(out, members.size());
    for (const auto& [name, value] : members) {
      put_sized(out, name);
      if (!write_member(out, type, name, value)) return false;
    }
    put_count(out, 0);
    return true;
  }

  bool write_scalar(std::string& out, const Type& type, const Value& value, Fit fit) {
    const auto put = [](const auto& found, const auto& use) {
      if (found) use(*found);
      return found.has_value();
    };
    const auto put_number = [&](std::int64_t number) { put_long(out, number); };
    const auto put_text = [&](std::string_view bytes) { put_sized(out, bytes); };
    switch (type.kind) {
      case Type::Kind::null: return coercion().is_null(value, fit);
      case Type::Kind::boolean:
        return put(coercion().boolean(value, fit), [&](bool truth) { out += truth ? '\1' : '\0'; });
      case Type::Kind::int32:
      case Type::Kind::int64: return put(number_for(type, value, fit), put_number);
      case Type::Kind::float32:
        return put(coercion().short_real(value, fit),
                   [&](float real) { put_little_endian(out, std::bit_cast<std::uint32_t>(real)); });
      case Type::Kind::float64:
        return put(coercion().real(value, fit),
                   [&](double real) { put_little_endian(out, std::bit_cast<std::uint64_t>(real)); });
      case Type::Kind::string: return put(Coercion::text(value, fit, buffer_), put_text);
      case Type::Kind::bytes: return put(bytes_for(type, value, fit), put_text);
      case Type::Kind::fixed:
        return put(bytes_for(type, value, fit), [&](std::string_view bytes) { out += bytes; });
      case Type::Kind::enumeration: return put(symbol_for(type, value), put_number);
      default: return false;
    }
  }

  std::optional<std::int64_t> number_for(const Type& type, const Value& value, Fit fit) const {
    const auto count = [&](TimeForm form) -> std::optional<std::int64_t> {
      const bool is_timestamp = form == TimeForm::instant || form == TimeForm::local;
      if (!is_timestamp && value.kind() == Value::Kind::integer) return value.as_integer();
      const std::optional<PreciseTime> time = coercion().time(value, fit, form, column());
      if (!time) return std::nullopt;
      constexpr std::int64_t seconds_a_day = 86'400;
      return form == TimeForm::date ? time->seconds / seconds_a_day : time->count(type.logical.scale);
    };
    std::optional<std::int64_t> number;
    switch (type.logical.kind) {
      case Logical::Kind::timestamp: number = count(TimeForm::instant); break;
      case Logical::Kind::local_timestamp: number = count(TimeForm::local); break;
      case Logical::Kind::date: number = count(TimeForm::date); break;
      case Logical::Kind::time_of_day: number = count(TimeForm::time_of_day); break;
      default: number = coercion().integer(value, fit);
    }
    return number && (type.kind == Type::Kind::int64 || std::in_range<std::int32_t>(*number)) ? number
                                                                                              : std::nullopt;
  }

  std::optional<std::string_view> bytes_for(const Type& type, const Value& value, Fit fit) {
    std::optional<std::string_view> bytes;
    if (!type.logical) {
      bytes = Coercion::bytes(value, fit, buffer_);
    } else if (auto made = type.logical.kind == Logical::Kind::uuid ? uuid_bytes(value)
                                                                    : decimal_for(type, value, fit)) {
      buffer_ = std::move(*made);
      bytes = buffer_;
    }
    return bytes && (type.kind == Type::Kind::bytes || bytes->size() == type.size) ? bytes : std::nullopt;
  }

  std::optional<std::string> decimal_for(const Type& type, const Value& value, Fit fit) const {
    const bool has_own_scale = type.logical.kind == Logical::Kind::big_decimal;
    const std::optional<ScaledNumber> number = coercion().decimal(
        value, fit, has_own_scale ? std::nullopt : std::optional<std::int64_t>{type.logical.scale});
    if (!number) return std::nullopt;
    std::string bytes;
    if (has_own_scale) {
      put_sized(bytes, number->unscaled);
      put_long(bytes, number->scale);
      return bytes;
    }
    if (type.logical.precision > 0 && number->digits > type.logical.precision) return std::nullopt;
    const char sign = static_cast<std::uint8_t>(number->unscaled.front()) >= 0x80 ? '\xFF' : '\0';
    bytes.assign(type.size - std::min(type.size, number->unscaled.size()), sign);
    return bytes + number->unscaled;
  }

  std::optional<std::int64_t> symbol_for(const Type& type, const Value& value) {
    if (!value.is_text()) return std::nullopt;
    const auto& places = known(type).places;
    const auto found = places.find(value.as_text());
    return found == places.end() ? std::nullopt : std::optional{static_cast<std::int64_t>(found->second)};
  }

  const Known& known(const Type& type) {
    const auto [entry, is_new] = known_.try_emplace(&type);
    Known& facts = entry->second;
    if (!is_new) return facts;
    if (type.branches.empty()) facts.name = avro_type_name(type);
    for (const Type* branch : type.branches) {
      if (!facts.name.empty()) facts.name += " or ";
      facts.name += avro_type_name(*branch);
    }
    for (std::size_t i = 0; i < type.symbols.size(); ++i) facts.places.emplace(type.symbols[i], i);
    for (const Type::Field& field : type.fields) {
      facts.places.emplace(field.name, facts.defaults.size());
      facts.defaults.push_back(avro::default_of(field));
    }
    return facts;
  }

  avro::SharedSchema schema_;
  std::string text_;
  std::unordered_map<const Type*, Known> known_;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<RecordWriter> avro_writer(const std::string& text) {
  avro::SharedSchema schema = avro::given_schema(text, "the output's schema");
  if (!schema) throw InvalidPipeline("the output's schema is empty; put an Avro schema in it");
  return std::make_unique<AvroWriter>(std::move(schema), text);
}

std::unique_ptr<RecordWriter> avro_writer(const registry::SchemaText& registered) {
  std::vector<std::string> references(registered.referred.size());
  std::ranges::transform(registered.referred, references.begin(), &registry::SchemaText::Referred::text);
  return std::make_unique<AvroWriter>(std::make_shared<avro::Schema>(registered.text, references),
                                      registered.text);
}

}  // namespace tidemark::io::detail::serialize
