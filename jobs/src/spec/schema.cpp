#include <algorithm>

#include "spec/sections.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/jobs/job_file.hpp"

namespace tidemark::jobs {
namespace {

using Members = std::vector<Member>;

Value texts(std::initializer_list<std::string_view> items) {
  std::vector<Value> list(items.size());
  std::ranges::transform(items, list.begin(), Value::text);
  return Value::list(std::move(list));
}

Member type(std::string_view name) { return {"type", Value::text(name)}; }
Member description(std::string_view text) { return {"description", Value::text(text)}; }

/// A reference to a definition. It is wrapped, since a bare `$ref` would hide the description beside it.
Member like(std::string_view definition) {
  const Value reference = Value::object({{"$ref", Value::text("#/definitions/" + std::string(definition))}});
  return {"allOf", Value::list({reference})};
}

Member any_of(std::initializer_list<Members> choices) {
  std::vector<Value> list(choices.size());
  std::ranges::transform(choices, list.begin(), Value::object);
  return {"anyOf", Value::list(std::move(list))};
}

Member one_or_more(const Member& item) {
  return any_of({{item}, {type("array"), {"items", Value::object({item})}}});
}

std::string_view definition_of(const Option& option) {
  if (option.value.empty()) return "switch";
  if (takes_names(option)) return "named-values";
  return option.repeatable ? "values" : "value";
}

Members keys(const Options& options, Members properties = {}) {
  for (const Option& option : options)
    properties.push_back(
        {std::string(option.name), Value::object({description(option.help), like(definition_of(option))})});
  return {type("object"),
          {"properties", Value::object(std::move(properties))},
          {"additionalProperties", Value::boolean(false)}};
}

Value requiring(Members schema, std::initializer_list<std::string_view> names) {
  schema.push_back({"required", texts(names)});
  return Value::object(std::move(schema));
}

Value parts(std::string_view definition, std::string_view help) {
  return Value::object({description(help),
                        type("object"),
                        {"propertyNames", Value::object({{"pattern", Value::text(part_name_pattern)}})},
                        {"additionalProperties", Value::object({like(definition)})}});
}

Value definitions() {
  SourceSpec source;
  StepSpec step;
  JoinSpec join;
  LookupSpec lookup;
  SinkSpec sink;
  const Members sections{
      {"join",
       Value::object({description("In place of `from`: pairs two streams in event time."), like("join")})},
      {"lookup", Value::object({description("Adds the columns of a table to each record."),
                                one_or_more(like("lookup"))})}};
  const Members mapping{type("object"), {"additionalProperties", Value::object({like("value")})}};
  const Members variable{type("string"), {"pattern", Value::text(R"(\$\{)")}};
  return Value::object({{"source", requiring(keys(keys_of(source)), {"input"})},
                        {"step", Value::object(keys(keys_of(step), sections))},
                        {"join", requiring(keys(options(join)), {"left", "right", "on", "within"})},
                        {"lookup", requiring(keys(options(lookup)), {"on"})},
                        {"sink", requiring(keys(keys_of(sink)), {"from"})},
                        {"switch", Value::object({any_of({{type("boolean")}, variable})})},
                        {"value", Value::object({{"type", texts({"string", "number", "boolean"})}})},
                        {"values", Value::object({one_or_more(like("value"))})},
                        {"named-values", Value::object({one_or_more(any_of({{like("value")}, mapping}))})}});
}

/// An object gets a line for each member, and a list stays on one.
void append_indented(std::string& out, const Value& value, std::size_t indent) {
  if (value.kind() != Value::Kind::object) return append_json(out, value);
  char before = '{';
  for (const auto& [name, inner] : value.as_object()) {
    out += std::exchange(before, ',');
    out += '\n' + std::string(indent + 2, ' ');
    append_json(out, Value::text(name));
    out += ": ";
    append_indented(out, inner, indent + 2);
  }
  out += '\n' + std::string(indent, ' ') + '}';
}

}  // namespace

std::string job_schema() {
  JobSpec job;
  Members schema = keys({}, {{"sources", parts("source", "What the job reads, by name.")},
                             {"steps", parts("step", "How it shapes that, by name.")},
                             {"sinks", parts("sink", "Where the results go, by name.")},
                             {"run", Value::object(keys(keys_of(job)))}});
  schema.insert(schema.begin(), {{"$schema", Value::text("http://json-schema.org/draft-07/schema#")},
                                 {"title", Value::text("A Tidemark job")}});
  schema.insert(schema.end(), {{"required", texts({"sources", "sinks"})}, {"definitions", definitions()}});
  std::string text;
  append_indented(text, Value::object(std::move(schema)), 0);
  return text + '\n';
}

}  // namespace tidemark::jobs
