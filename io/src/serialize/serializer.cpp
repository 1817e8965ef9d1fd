#include "tidemark/io/detail/serializer.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include <utility>

#include "protobuf/schema.hpp"
#include "registry/client.hpp"
#include "serialize/record_writer.hpp"
#include "text/text.hpp"
#include "tidemark/io/avro.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark {

OutputSchema read_output_schema(const std::string& path) {
  if (path.ends_with(".avsc") || path.ends_with(".json"))
    return {OutputSchema::Format::avro, read_avro_schema(path)};
  return {OutputSchema::Format::protobuf, io::detail::protobuf::Schema::of_file(path).descriptor_set()};
}

namespace io::detail {

using serialize::DerivedType;
using serialize::RecordWriter;

/// A derived schema lives in the registry, and in no checkpoint. So it outlasts the job's state, as the topic
/// does, and a Protobuf field keeps its number whichever job comes to write it.
class Serializer::State {
 public:
  State(OutputSchema options, Part part, const std::string& topic, RecordTraits traits)
      : options_(std::move(options)),
        is_key_(part == Part::key),
        topic_(topic),
        example_(std::move(traits.example)),
        interpreting_{serialize::Coercion(std::move(traits.spell_time)), std::move(traits.optional)} {
    if (!options_.registry.url.empty()) client_.emplace(options_.registry);
    if (!options_.text.empty()) {
      writer_ = compile(options_.text, options_.message);
    } else if (client_) {
      derived_type_ =
          DerivedType{.name = serialize::field_name_for(fmt::format("{}_{}", topic, part_name()))};
    } else {
      throw InvalidPipeline(
          advice("nobody could read {}s whose schema is kept nowhere; give --output-schema-registry, or {}",
                 part_name(), is_key_ ? "--output-key-schema" : "--output-schema"));
    }
    subject_ = options_.subject.empty() ? fmt::format("{{topic}}-{}", part_name()) : options_.subject;
    boost::replace_all(subject_, "{topic}", topic);
    boost::replace_all(subject_, "{record}",
                       derived_type_ ? fmt::format("{}.{}", registry::derived_namespace, derived_type_->name)
                                     : writer_->type_name());
  }

  void open() {
    if (!client_) return;
    if (derived_type_) {
      take_latest(*client_);
    } else {
      use(writer_->register_in(*client_, subject_));
    }
  }

  void append(std::string& out, const Value& record) {
    // A value is written as text only where the schema cannot gain a branch of its own kind.
    if (may_grow() && try_append(out, record, of_own_kinds_)) return;
    // Another job may have added to the schema, and its fields must be kept.
    if (client_ && calls_for_more(record)) take_latest(*client_);
    if (client_ && derived_type_ && calls_for_more(record)) grow(*derived_type_, record, *client_);
    if (!try_append(out, record, derived_type_ ? lossless_ : interpreting_)) refuse_record();
  }

 private:
  [[nodiscard]] std::string_view part_name() const { return is_key_ ? "key" : "value"; }
  [[nodiscard]] bool is_avro() const { return options_.format == OutputSchema::Format::avro; }
  [[nodiscard]] std::string_view message_flag() const {
    return is_key_ ? "--output-key-message" : "--output-message";
  }

  /// A key's bytes choose its partition and tell compaction what it replaces, and they include its schema's
  /// id.
  [[nodiscard]] bool may_grow() const { return derived_type_ && !(is_key_ && writer_); }

  [[nodiscard]] std::unique_ptr<RecordWriter> compile(const std::string& text,
                                                      const std::string& message) const {
    return is_avro() ? serialize::avro_writer(text)
                     : serialize::protobuf_writer(text, message, message_flag());
  }

  [[nodiscard]] bool calls_for_more(const Value& record) const {
    if (!derived_type_ || !may_grow()) return false;
    DerivedType wider = *derived_type_;
    serialize::widen(wider, record, is_avro());
    return !writer_ || wider != *derived_type_;
  }

  void use(std::int32_t id) {
    id_ = id;
    frame_ = writer_->frame_for(id);
  }

  bool try_append(std::string& out, const Value& record, const serialize::Terms& terms) {
    if (!writer_) return false;
    const std::size_t start = out.size();
    out += frame_;
    if (writer_->append(out, record, terms)) return true;
    out.resize(start);
    return false;
  }

  /// If the subject has a newer schema. One that was not derived is then written as it is.
  void take_latest(registry::Client& client) try {
    const std::optional<std::int32_t> id = client.latest_id(subject_);
    if (!id || *id <= id_) return;
    const registry::SchemaText latest = client.fetch({*id}, subject_);
    if (latest.type != (is_avro() ? registry::SchemaType::avro : registry::SchemaType::protobuf)) {
      throw Error(
          advice("the subject {} has schemas that are not {}; write their format, or give --output-subject",
                 in_quotes(subject_), is_avro() ? "Avro" : "Protobuf"));
    }
    writer_ = is_avro() ? serialize::avro_writer(latest)
                        : serialize::protobuf_writer(latest, options_.message, message_flag());
    derived_type_ = writer_->derived_type();
    use(*id);
  } catch (const BadInput& error) {
    throw Error(advice("the latest schema of the subject {} is of no use: {}; give --output-schema",
                       in_quotes(subject_), error.what()));
  }

  void grow(DerivedType& derived_type, const Value& record, registry::Client& client) {
    serialize::suggest(derived_type, example_, is_avro());
    serialize::widen(derived_type, record, is_avro());
    if (is_key_) serialize::widen(derived_type, text_for_nulls(record), is_avro());
    writer_ = compile(
        is_avro() ? serialize::avro_schema_of(derived_type) : serialize::proto_file_of(derived_type), "");
    // A version that would not help is not left in the registry.
    if (std::string unused; !writer_->append(unused, record, lossless_)) refuse_record();
    use(writer_->register_in(client, subject_));
  }

  /// Text holds whatever such a column comes to have.
  [[nodiscard]] Value text_for_nulls(const Value& record) const {
    std::vector<Member> members;
    for (const auto& [name, value] : record.as_object()) {
      if (value.is_null() && member_of(example_, name.c_str()).is_null())
        members.push_back({name, Value::text("")});
    }
    return Value::object(std::move(members));
  }

  [[noreturn]] void refuse_record() const {
    std::string remedy = in_users_terms("mend it or leave it out with --select, or change the schema");
    if (derived_type_) {
      remedy = advice(
          "a {} keeps the types that it began with, so mend the field with --select, or give --column-type "
          "and {}",
          is_key_ ? "key" : "subject", is_key_ ? "a new topic" : "a new --output-subject");
    }
    throw Error(fmt::format("a row does not fit the {} schema of the topic {}: {}; {}", part_name(),
                            in_quotes(topic_), writer_->misfit(), remedy));
  }

  OutputSchema options_;
  bool is_key_;
  std::string topic_;
  std::string subject_;
  Value example_;
  serialize::Terms interpreting_;
  serialize::Terms lossless_;
  serialize::Terms of_own_kinds_{.in_unions = serialize::Fit::converted};
  std::optional<registry::Client> client_;

  std::optional<DerivedType> derived_type_;  // None if the schema is somebody's own.
  std::unique_ptr<RecordWriter> writer_;     // Null until one has been derived.
  std::int32_t id_ = -1;
  std::string frame_;
};

Serializer::Serializer(const OutputSchema& schema, Part part, const std::string& topic, RecordTraits traits)
    : state_(std::make_unique<State>(schema, part, topic, std::move(traits))) {}

Serializer::~Serializer() = default;

void Serializer::open() { state_->open(); }
void Serializer::append(std::string& out, const Value& record) { state_->append(out, record); }

}  // namespace io::detail
}  // namespace tidemark
