#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <re2/re2.h>

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <ranges>
#include <utility>

#include "protobuf/built_in.hpp"
#include "protobuf/schema.hpp"
#include "protobuf/spare_fields.hpp"
#include "protobuf/types.hpp"
#include "serialize/record_writer.hpp"
#include "tidemark/io/detail/decimal.hpp"

// A value of a well-known type is first spelled out as the object that has that type's fields, so the rest
// knows only plain messages.

namespace tidemark::io::detail::serialize {
namespace {

namespace pb = google::protobuf;
using ProtoField = pb::FieldDescriptor;
using protobuf::wire_type_of;
using protobuf::WireType;

void put_tag(std::string& out, const ProtoField& field, WireType type) {
  put_varint(out, static_cast<std::uint64_t>(field.number()) << 3U | static_cast<unsigned>(type));
}

/// Puts before what has been written since `start` how long that is.
void insert_size(std::string& out, std::size_t start) {
  std::string size;
  put_varint(size, out.size() - start);
  out.insert(start, size);
}

std::string_view proto_type_name(const ProtoField& field) {
  if (field.message_type() != nullptr) return field.message_type()->full_name();
  if (field.enum_type() != nullptr) return field.enum_type()->full_name();
  return field.type_name();
}

Value object_with(std::string name, Value value) {
  return Value::object({{std::move(name), std::move(value)}});
}

Value seconds_and_nanos(std::int64_t seconds, std::int64_t nanos) {
  return Value::object({{"seconds", Value::integer(seconds)}, {"nanos", Value::integer(nanos)}});
}

/// As a `google.protobuf.Value`.
Value any_json(const Value& value) {
  if (value.is_null()) return object_with("null_value", Value::integer(0));
  if (value.kind() == Value::Kind::boolean) return object_with("bool_value", value);
  if (value.kind() == Value::Kind::list) return object_with("list_value", value);
  if (value.kind() == Value::Kind::object) return object_with("struct_value", value);
  return object_with(value.is_number() && real_holds(value) ? "number_value" : "string_value", value);
}

/// A `Duration` message for a number of milliseconds, which is what a duration is read as.
std::optional<Value> duration_of(const Value& value) {
  constexpr std::int64_t nanos_a_second = 1'000'000'000;
  const Value count = to_number_or_null(value);
  if (count.is_null() || !std::isfinite(count.as_real())) return std::nullopt;
  const std::optional<std::int64_t> nanos = Decimal(Decimal::of(count).rounded(6).plain() + "e6").integer();
  return nanos ? std::optional{seconds_and_nanos(*nanos / nanos_a_second, *nanos % nanos_a_second)}
               : std::nullopt;
}

/// A `FieldMask` message for a list of paths, or for text with commas between them.
Value field_mask_of(const Value& value) {
  if (!value.is_text()) return object_with("paths", value);
  std::vector<Value> paths;
  for (const auto& path : std::views::split(value.as_text(), ','))
    paths.push_back(Value::text(std::string(path.begin(), path.end())));
  return object_with("paths", Value::list(std::move(paths)));
}

Value date_of(const PreciseTime& time) {
  using namespace std::chrono;
  const year_month_day date{floor<days>(sys_seconds{seconds{time.seconds}})};
  return Value::object({{"year", Value::integer(static_cast<int>(date.year()))},
                        {"month", Value::integer(static_cast<unsigned>(date.month()))},
                        {"day", Value::integer(static_cast<unsigned>(date.day()))}});
}

/// A `Date` message for a date that lacks a part, as in `2025-01` or `--01-31`.
std::optional<Value> partial_date_of(const Value& value) {
  static const RE2 partial(R"((\d{4})(?:-(\d\d))?|--(\d\d)-(\d\d))");
  std::string year;
  std::string month;
  std::string yearly_month;
  std::string day;
  if (!value.is_text() ||
      !RE2::FullMatch(std::string(value.as_text()), partial, &year, &month, &yearly_month, &day))
    return std::nullopt;
  const auto number = [](const std::string& digits) { return Value::integer(std::stoi('0' + digits)); };
  return Value::object(
      {{"year", number(year)}, {"month", number(month + yearly_month)}, {"day", number(day)}});
}

Value time_of_day_of(const PreciseTime& time) {
  using namespace std::chrono;
  const seconds since_epoch{time.seconds};
  const hh_mm_ss clock{since_epoch - floor<days>(since_epoch)};
  return Value::object({{"hours", Value::integer(clock.hours().count())},
                        {"minutes", Value::integer(clock.minutes().count())},
                        {"seconds", Value::integer(clock.seconds().count())},
                        {"nanos", Value::integer(time.nanos)}});
}

Value date_time_of(const PreciseTime& time, bool is_local) {
  std::vector<Member> members{{"utc_offset", is_local ? Value{} : Value::integer(0)}};
  for (const Value& part : {date_of(time), time_of_day_of(time)})
    members.insert(members.end(), part.as_object().begin(), part.as_object().end());
  return Value::object(std::move(members));
}

class ProtobufWriter final : public RecordWriter {
 public:
  ProtobufWriter(protobuf::Schema schema, const pb::Descriptor& type)
      : schema_(std::move(schema)), type_(type), is_derived_(derived_type_of(type).has_value()) {}

  std::string type_name() const override { return std::string{type_.full_name()}; }
  std::optional<DerivedType> derived_type() const override { return derived_type_of(type_); }

  std::int32_t register_in(registry::Client& client, const std::string& subject) const override {
    Registered imports;
    const pb::FileDescriptor& file = *type_.file();
    return client.register_schema(subject, registry::SchemaType::protobuf, file.DebugString(),
                                  references_of(file, client, imports));
  }

  std::string frame_for(std::int32_t id) const override {
    return registry::frame_for(id, protobuf::message_indexes(type_));
  }

 private:
  using Registered = std::map<std::string, registry::Reference>;
  using Setting = std::pair<const ProtoField*, const Value*>;

  /// As Confluent's serializers do, it registers each imported file under its path.
  static std::vector<registry::Reference> references_of(const pb::FileDescriptor& file,
                                                        registry::Client& client, Registered& done) {
    std::vector<registry::Reference> references;
    for (int i = 0; i < file.dependency_count(); ++i) {
      const pb::FileDescriptor& imported = *file.dependency(i);
      const std::string path(imported.name());
      if (protobuf::is_built_in(path)) continue;
      if (!done.contains(path)) {
        const std::vector<registry::Reference> inner = references_of(imported, client, done);
        done[path] = client.register_reference(path, path, registry::SchemaType::protobuf,
                                               imported.DebugString(), inner);
      }
      references.push_back(done[path]);
    }
    return references;
  }

  bool omits_empty_lists() const override { return true; }

  bool write_record(std::string& out, const Value& record) override {
    return write_fields(out, type_, record.as_object());
  }

  /// A derived schema gains a field for each name, so `userId` is not taken for `user_id` there.
  const ProtoField* field_named(const pb::Descriptor& type, const std::string& name) const {
    if (const ProtoField* field = type.FindFieldByName(name)) return field;
    if (const ProtoField* field = is_derived_ ? nullptr : type.FindFieldByCamelcaseName(name)) return field;
    return type.FindFieldByName(field_name_for(name));
  }

  /// In the order of their numbers, so that a key has the bytes that other producers give it.
  bool write_fields(std::string& out, const pb::Descriptor& type, std::span<const Member> members) {
    boost::container::small_vector<Setting, 32> settings;
    for (const Member& member : members) {
      const ProtoField* field = field_named(type, member.name);
      if (field == nullptr && !pass_over(member)) return false;
      if (field != nullptr && !is_unset(*field, member.value)) settings.emplace_back(field, &member.value);
    }
    std::ranges::sort(settings, {}, [](const Setting& setting) { return setting.first->number(); });
    return are_consistent(type, {settings.data(), settings.size()}) &&
           std::ranges::all_of(settings, [&](const Setting& setting) {
             return within(setting.first->name(),
                           [&] { return write_field_or_spare(out, *setting.first, *setting.second); });
           });
  }

  bool is_unset(const ProtoField& field, const Value& value) const {
    const bool takes_text = field.cpp_type() == ProtoField::CPPTYPE_STRING;
    return coercion().is_null(value, takes_text ? Fit::exact : Fit::converted);
  }

  bool are_consistent(const pb::Descriptor& type, std::span<const Setting> settings) {
    for (std::size_t i = 0; i < settings.size(); ++i) {
      const ProtoField& field = *settings[i].first;
      if (i > 0 && settings[i - 1].first == &field)
        return refuse_field(field.name(), "would get the values of two");
      const pb::OneofDescriptor* oneof = field.real_containing_oneof();
      const auto is_rival = [&](const Setting& other) { return other.first->containing_oneof() == oneof; };
      if (oneof != nullptr && std::ranges::any_of(settings.first(i), is_rival))
        return refuse_field(field.name(), "has a value, and so has another of its oneof");
    }
    for (int i = 0; i < type.field_count(); ++i) {
      const ProtoField* field = type.field(i);
      if (field->is_required() && std::ranges::count(settings, field, &Setting::first) == 0)
        return refuse_field(field->name(), "is required, and has no value");
    }
    return true;
  }

  bool write_field_or_spare(std::string& out, const ProtoField& field, const Value& value) {
    const std::size_t start = out.size();
    if (write_field(out, field, value)) return true;
    return std::ranges::any_of(protobuf::spares_of(field), [&](const ProtoField* spare) {
      if (spare->cpp_type() == ProtoField::CPPTYPE_STRING && terms().in_unions < Fit::as_text) return false;
      out.resize(start);
      return write_field(out, *spare, value);
    });
  }

  bool write_field(std::string& out, const ProtoField& field, const Value& value) {
    if (field.is_map() && value.kind() == Value::Kind::object)
      return write_map(out, field, value.as_object());
    if (field.is_repeated())
      return value.kind() == Value::Kind::list ? write_list(out, field, value.as_list())
                                               : refuse(value, "list");
    const std::size_t start = out.size();
    put_tag(out, field, wire_type_of(field));
    const std::size_t after_tag = out.size();
    if (!write_one(out, field, value)) return false;
    const bool is_default = out.find_first_not_of('\0', after_tag) == std::string::npos;
    if (is_default && !field.has_presence()) out.resize(start);
    return true;
  }

  bool write_list(std::string& out, const ProtoField& field, std::span<const Value> items) {
    const bool is_packed = field.is_packed() && !items.empty();
    if (is_packed) put_tag(out, field, WireType::counted);
    const std::size_t start = out.size();
    for (const Value& item : items) {
      if (!is_packed) put_tag(out, field, wire_type_of(field));
      if (!write_one(out, field, item)) return false;
    }
    if (is_packed) insert_size(out, start);
    return true;
  }

  bool write_map(std::string& out, const ProtoField& field, std::span<const Member> members) {
    const pb::Descriptor& entry = *field.message_type();
    const auto write_part = [&](const ProtoField& part, const Value& value) {
      put_tag(out, part, wire_type_of(part));
      return write_one(out, part, value);
    };
    return std::ranges::all_of(members, [&](const Member& member) {
      put_tag(out, field, WireType::counted);
      const std::size_t start = out.size();
      const bool fits = within(member.name, [&] {
        return write_part(*entry.map_key(), Value::text(member.name)) &&
               write_part(*entry.map_value(), member.value);
      });
      insert_size(out, start);
      return fits;
    });
  }

  /// What follows a tag.
  bool write_one(std::string& out, const ProtoField& field, const Value& value) {
    if (field.message_type() != nullptr) return write_message(out, field, value);
    if (field.cpp_type() == ProtoField::CPPTYPE_STRING) {
      const auto bytes = (field.type() == ProtoField::TYPE_STRING ? Coercion::text : Coercion::bytes)(
          value, Fit::as_text, buffer_);
      if (!bytes) return refuse(value, proto_type_name(field));
      put_varint(out, bytes->size());
      out += *bytes;
      return true;
    }
    const std::optional<std::uint64_t> bits = bits_for(field, value);
    if (!bits) return refuse(value, proto_type_name(field));
    switch (wire_type_of(field)) {
      case WireType::fixed32: put_little_endian(out, static_cast<std::uint32_t>(*bits)); break;
      case WireType::fixed64: put_little_endian(out, *bits); break;
      default: put_varint(out, *bits);
    }
    return true;
  }

  bool write_message(std::string& out, const ProtoField& field, const Value& value) {
    const pb::Descriptor& type = *field.message_type();
    const std::optional<Value> spelled = spelled_out(type, value);
    const Value& object = spelled ? *spelled : value;
    if (object.kind() != Value::Kind::object) return refuse(value, type.full_name());
    const std::size_t start = out.size();
    // A misfit must not view what was spelled out, which is about to go.
    if (!write_fields(out, type, object.as_object())) return spelled && refuse(value, type.full_name());
    if (field.type() == ProtoField::TYPE_GROUP) {
      put_tag(out, field, WireType::group_end);
    } else {
      insert_size(out, start);
    }
    return true;
  }

  std::optional<Value> spelled_out(const pb::Descriptor& type, const Value& value) const {
    const std::string_view name = type.full_name();
    if (name == "google.protobuf.Value") return any_json(value);
    if (name == "google.protobuf.Struct") return object_with("fields", value);
    if (name == "google.protobuf.ListValue") return object_with("values", value);
    if (value.is_null() || value.kind() == Value::Kind::object) return std::nullopt;
    if (type.file()->name() == "google/protobuf/wrappers.proto" || name == "google.type.Decimal")
      return object_with("value", value);
    if (name == "google.protobuf.FieldMask") return field_mask_of(value);
    if (name == "google.protobuf.Duration") return duration_of(value);
    return name == "confluent.type.Decimal" ? confluent_decimal_of(value) : spelled_time(name, value);
  }

  std::optional<Value> confluent_decimal_of(const Value& value) const {
    const std::optional<ScaledNumber> number = coercion().decimal(value, Fit::converted, std::nullopt);
    if (!number) return std::nullopt;
    return Value::object({{"value", Value::text(number->unscaled)},
                          {"precision", Value::integer(number->digits)},
                          {"scale", Value::integer(number->scale)}});
  }

  std::optional<Value> spelled_time(std::string_view type, const Value& value) const {
    const auto as = [&](TimeForm form, const auto& spell) -> std::optional<Value> {
      const std::optional<PreciseTime> time = coercion().time(value, Fit::converted, form, column());
      return time ? std::optional{spell(*time)} : std::nullopt;
    };
    if (type == "google.type.Date") {
      const std::optional<Value> partial = partial_date_of(value);
      return partial ? partial : as(TimeForm::date, date_of);
    }
    if (type == "google.type.DateTime") {
      static const RE2 without_offset(R"(\d{4}-\d\d-\d\d[T ][\d:.,]+)");
      const bool is_local = value.is_text() && RE2::FullMatch(std::string(value.as_text()), without_offset);
      return as(is_local ? TimeForm::local : TimeForm::instant,
                [&](const PreciseTime& time) { return date_time_of(time, is_local); });
    }
    if (type == "google.type.TimeOfDay") return as(TimeForm::time_of_day, time_of_day_of);
    if (type != "google.protobuf.Timestamp") return std::nullopt;
    return as(TimeForm::instant,
              [](const PreciseTime& time) { return seconds_and_nanos(time.seconds, time.nanos); });
  }

  /// The bits that stand for a number, a boolean or an enum's value.
  std::optional<std::uint64_t> bits_for(const ProtoField& field, const Value& value) const {
    const auto as_bits = [](const auto& found, const auto& convert) -> std::optional<std::uint64_t> {
      return found ? std::optional<std::uint64_t>{convert(*found)} : std::nullopt;
    };
    constexpr Fit fit = Fit::converted;
    switch (field.cpp_type()) {
      case ProtoField::CPPTYPE_BOOL:
        return as_bits(coercion().boolean(value, fit), [](bool truth) { return truth ? 1U : 0U; });
      case ProtoField::CPPTYPE_FLOAT:
        return as_bits(coercion().short_real(value, fit),
                       [](float real) { return std::bit_cast<std::uint32_t>(real); });
      case ProtoField::CPPTYPE_DOUBLE:
        return as_bits(coercion().real(value, fit),
                       [](double real) { return std::bit_cast<std::uint64_t>(real); });
      case ProtoField::CPPTYPE_UINT64: return coercion().unsigned_integer(value, fit);
      case ProtoField::CPPTYPE_UINT32: {
        const std::optional<std::uint64_t> number = coercion().unsigned_integer(value, fit);
        return number && std::in_range<std::uint32_t>(*number) ? number : std::nullopt;
      }
      default: break;
    }
    const bool folds_sign =
        field.type() == ProtoField::TYPE_SINT32 || field.type() == ProtoField::TYPE_SINT64;
    return as_bits(signed_number_for(field, value), [&](std::int64_t number) {
      return folds_sign ? zigzag(number) : static_cast<std::uint64_t>(number);
    });
  }

  std::optional<std::int64_t> signed_number_for(const ProtoField& field, const Value& value) const {
    if (field.enum_type() != nullptr && value.is_text()) {
      if (const auto* symbol = field.enum_type()->FindValueByName(std::string(value.as_text())))
        return symbol->number();
    }
    const std::optional<std::int64_t> number = coercion().integer(value, Fit::converted);
    const bool is_long = field.cpp_type() == ProtoField::CPPTYPE_INT64;
    return number && (is_long || std::in_range<std::int32_t>(*number)) ? number : std::nullopt;
  }

  protobuf::Schema schema_;  // It owns the type.
  const pb::Descriptor& type_;
  bool is_derived_;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<RecordWriter> protobuf_writer(const std::string& contents, const std::string& message,
                                              std::string_view flag) {
  const protobuf::Schema schema = protobuf::Schema::of_contents(contents);
  return std::make_unique<ProtobufWriter>(schema, schema.message(message, flag));
}

std::unique_ptr<RecordWriter> protobuf_writer(const registry::SchemaText& registered,
                                              const std::string& message, std::string_view flag) {
  const protobuf::Schema schema = protobuf::Schema::of_registered(registered);
  return std::make_unique<ProtobufWriter>(schema, schema.message(message, flag));
}

}  // namespace tidemark::io::detail::serialize
