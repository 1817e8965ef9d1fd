#include "registry/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "text/text.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::io::detail::registry {
namespace {

constexpr std::size_t max_references = 1000;
constexpr std::size_t max_answer_size = std::size_t{16} << 20U;

/// In the order of `SchemaType`.
constexpr std::array<std::string_view, 3> type_words{"AVRO", "PROTOBUF", "JSON"};

HttpLogin login_of(std::string_view credentials) {
  const std::size_t colon = std::min(credentials.find(':'), credentials.size());
  return HttpLogin{url_unescaped(credentials.substr(0, colon)),
                   url_unescaped(credentials.substr(std::min(colon + 1, credentials.size())))};
}

/// Passwords are often pasted with a `/` or an `@` in them, which a URL parser would take for a path or a
/// host, and so show. All before the last `@` is taken out first.
HttpRequest request_for(std::string_view url) {
  const std::string scheme = lower_case(url.substr(0, url.find("://"))) + "://";
  HttpRequest request;
  if (scheme == "http://" || scheme == "https://") {
    std::string_view rest = url.substr(std::min(scheme.size(), url.size()));
    if (const std::size_t at = rest.rfind('@'); at != std::string_view::npos) {
      request.login = login_of(rest.substr(0, at));
      rest.remove_prefix(at + 1);
    }
    request.url = scheme + std::string(rest.substr(0, rest.find_last_not_of('/') + 1));
  }
  if (!is_base_url(request.url)) {
    throw InvalidPipeline(
        "the schema registry's URL is malformed; write one, like http://HOST:8081 or "
        "https://USER:PASSWORD@HOST");
  }
  request.most_bytes = max_answer_size;
  request.timeout = std::chrono::seconds{30};
  return request;
}

/// Any server says 404 to a wrong URL, and taking that for an answer would make every message bad.
bool says_not_found(const HttpReply& reply, const Value& body) {
  return reply.status == 404 && integer_of(member_of(body, "error_code"), 0) / 100 == 404;
}

SchemaType type_in(const Value& entry, const SchemaId& id) {
  const std::string_view word = text_of(member_of(entry, "schemaType"));
  if (word.empty()) return SchemaType::avro;
  const auto* const known = std::ranges::find(type_words, word);
  if (known != type_words.end()) return static_cast<SchemaType>(known - type_words.begin());
  throw BadInput(
      fmt::format("schema {} is {}, and only Avro, Protobuf and JSON can be read; skip bad records",
                  id.text(), abridged(word)));
}

/// The `:.staging:` of `:.staging:clicks-value`. Empty if the subject names no context.
std::string_view context_of(std::string_view subject) {
  return subject.starts_with(":.") ? subject.substr(0, subject.find(':', 1) + 1) : std::string_view{};
}

std::string body_for(SchemaType type, std::string_view text, std::span<const Reference> references) {
  std::vector<Member> body{{"schema", Value::text(text)}};
  // Registries that know only Avro refuse the other members.
  if (type != SchemaType::avro)
    body.push_back({"schemaType", Value::text(type_words.at(static_cast<std::size_t>(type)))});
  std::vector<Value> listed;
  for (const auto& [name, subject, version] : references) {
    listed.push_back(Value::object({{"name", Value::text(name)},
                                    {"subject", Value::text(subject)},
                                    {"version", Value::integer(version)}}));
  }
  if (!listed.empty()) body.push_back({"references", Value::list(std::move(listed))});
  return to_json(Value::object(std::move(body)));
}

}  // namespace

Client::Client(const RegistryOptions& options, const Clock& clock)
    : base_(request_for(options.url)),
      clock_(clock),
      outage_("the schema registry at " + base_.url, options.retry_for, options.stop, options.notify, clock),
      options_(options) {
  base_.cancel = options.stop;
}

SchemaText Client::fetch(const SchemaId& id, std::string_view subject) {
  const std::optional<Value> entry = find_entry(id, subject);
  if (!entry) {
    throw UnknownSchema(outage_.about(
        fmt::format("has no schema {}; check that the producer uses this registry", id.text())));
  }
  SchemaText schema{type_in(*entry, id), std::string(text_of(member_of(*entry, "schema")))};
  if (schema.type == SchemaType::json) return schema;  // JSON is read without the schemas of its parts.
  try {
    std::set<std::string> asked;
    fetch_references(*entry, context_of(text_of(member_of(*entry, "subject"))), asked, schema);
  } catch (const UnknownSchema& error) {
    throw UnknownSchema(
        fmt::format("schema {} is incomplete: {}; register that again", id.text(), error.what()));
  }
  return schema;
}

std::optional<Value> Client::find_entry(const SchemaId& id, std::string_view subject) {
  if (id.number < 0) return std::nullopt;
  const std::string path = fmt::format("/schemas/{}/{}", id.guid.empty() ? "ids" : "guids", id.text());
  if (id.guid.empty() && !subject.empty()) {
    const HttpReply reply = ask(fmt::format("{}?subject={}", path, url_escaped(subject)));
    // The producer may name its subjects in another way, and a reader needs no right to them.
    if (reply.status == 200) return entry_in(reply, path);
  }
  const HttpReply reply = ask(path);
  if (id.guid.empty() || reply.status != 404) return entry_in(reply, path);
  // A registry from before GUIDs answers as any other server would, so it is asked what it must know.
  if (const std::string any_number = "/schemas/ids/0";
      !says_not_found(reply, parse_json(reply.body).value_or(Value{})))
    static_cast<void>(entry_in(ask(any_number), any_number));
  return std::nullopt;
}

/// A reference that names no context is in that of the schema which has it.
void Client::fetch_references(const Value& entry, std::string_view context, std::set<std::string>& asked,
                              SchemaText& schema) {
  for (const Value& reference : items_of(member_of(entry, "references"))) {
    const std::string_view name = text_of(member_of(reference, "name"));
    std::string subject(text_of(member_of(reference, "subject")));
    if (context_of(subject).empty()) subject.insert(0, context);
    const std::int64_t version = integer_of(member_of(reference, "version"), -1);
    // Old messages may need a version that has since been deleted, which a registry keeps.
    const std::string path =
        fmt::format("/subjects/{}/versions/{}?deleted=true", url_escaped(subject), version);
    // One Protobuf file may be imported by two paths, but an Avro type must be defined once.
    if (!asked.insert(fmt::format("{} {}", path, schema.type == SchemaType::avro ? "" : name)).second)
      continue;
    if (asked.size() > max_references)
      throw BadInput(fmt::format("the schema has over {} references; correct the producer", max_references));
    const std::optional<Value> referred = entry_in(ask(path), path);
    if (!referred) {
      throw UnknownSchema(
          fmt::format("it refers to version {} of {}, which is gone", version, in_quotes(subject)));
    }
    fetch_references(*referred, context_of(subject), asked, schema);
    schema.referred.push_back({std::string(name), std::string(text_of(member_of(*referred, "schema")))});
  }
}

std::int32_t Client::register_schema(std::string_view subject, SchemaType type, std::string_view text,
                                     std::span<const Reference> references) {
  const std::string body = body_for(type, text, references);
  const std::optional<Value> known = find_version(subject, body);
  const Value entry = known ? *known : add_version(subject, body);
  const std::int64_t number = integer_of(member_of(entry, "id"), -1);
  if (number < 0 || !std::in_range<std::int32_t>(number))
    throw Error(outage_.about("does not answer as one (it gave a schema no id); check its URL"));
  return static_cast<std::int32_t>(number);
}

Reference Client::register_reference(std::string name, std::string subject, SchemaType type,
                                     std::string_view text, std::span<const Reference> references) {
  const std::string body = body_for(type, text, references);
  const auto version_in = [](const std::optional<Value>& entry) {
    return entry ? integer_of(member_of(*entry, "version"), 0) : 0;
  };
  std::int64_t version = version_in(find_version(subject, body));
  if (version == 0) version = version_in(add_version(subject, body));
  // Older registries answer with only the id, and a replica may be behind.
  const Deadline deadline(clock_, std::min(options_.lag, options_.retry_for));
  for (BackOff back_off; version == 0;) {
    version = version_in(find_version(subject, body));
    if (version != 0) break;
    if (options_.stop.stop_requested() || deadline.has_passed()) {
      throw Error(outage_.about(
          fmt::format("took a schema for {}, but does not show it; run the job again", in_quotes(subject))));
    }
    back_off.pause(options_.stop);
  }
  return {std::move(name), std::move(subject), version};
}

std::optional<std::int32_t> Client::latest_id(std::string_view subject) {
  const std::string path = fmt::format("/subjects/{}/versions/latest", url_escaped(subject));
  const std::optional<Value> entry = entry_in(ask(path), path);
  return entry ? std::optional{static_cast<std::int32_t>(integer_of(member_of(*entry, "id"), -1))}
               : std::nullopt;
}

std::optional<Value> Client::find_version(std::string_view subject, const std::string& body) {
  const HttpReply reply = ask("/subjects/" + url_escaped(subject), body);
  // Whatever else is wrong, the attempt to add it will say.
  return reply.status == 200 ? parse_json(reply.body) : std::nullopt;
}

Value Client::add_version(std::string_view subject, const std::string& body) {
  const std::string path = fmt::format("/subjects/{}/versions", url_escaped(subject));
  const HttpReply reply = ask(path, body);
  Value json = parse_json(reply.body).value_or(Value{});
  if (reply.status == 200) return json;
  if (reply.status != 409 && reply.status != 422) refuse(reply, path);
  constexpr std::size_t longest_reason = 1000;
  std::string reason;
  append_printable(reason, text_of(member_of(json, "message")).substr(0, longest_reason), false);
  throw Error(outage_.about(
      fmt::format("refuses the schema for {}: {}; {}", in_quotes(subject), reason,
                  reply.status == 409
                      ? "make it compatible with the subject's earlier versions, or write to another topic"
                      : "correct the schema, or the subject's mode")));
}

// A producer registers a key's schema before its value's, so no replica has only the second.
KeyFraming Client::key_framing(std::string_view topic) {
  if (topic.empty()) return KeyFraming::unknown;
  const std::optional<bool> of_values = has_subject(std::string(topic) + "-value");
  const std::optional<bool> of_keys = has_subject(std::string(topic) + "-key");
  if (of_keys == true) return KeyFraming::framed;
  return of_values == true && of_keys == false ? KeyFraming::plain : KeyFraming::unknown;
}

/// Nothing if the registry does not say. A reader needs no right to subjects, so that is no error.
std::optional<bool> Client::has_subject(const std::string& subject) {
  const HttpReply reply = ask(fmt::format("/subjects/{}/versions?deleted=true", url_escaped(subject)));
  const Value json = parse_json(reply.body).value_or(Value{});
  if (reply.status == 200 && json.kind() == Value::Kind::list) return !json.as_list().empty();
  return says_not_found(reply, json) ? std::optional{false} : std::nullopt;
}

/// Nothing only if the registry itself says that there is no such thing.
std::optional<Value> Client::entry_in(const HttpReply& reply, const std::string& path) const {
  Value json = parse_json(reply.body).value_or(Value{});
  if (reply.status == 200 && member_of(json, "schema").is_text()) return json;
  if (says_not_found(reply, json)) return std::nullopt;
  refuse(reply, path);
}

void Client::refuse(const HttpReply& reply, const std::string& path) const {
  if (reply.status == 401 || reply.status == 403) {
    throw Error(outage_.about(
        fmt::format("refuses access (HTTP {}); check USER:PASSWORD@ in its URL", reply.status)));
  }
  throw Error(outage_.about(
      fmt::format("does not answer as one (HTTP {} for {}); check its URL", reply.status, path)));
}

HttpReply Client::ask(const std::string& path, std::string_view body) {
  HttpRequest request = base_;
  request.url += path;
  if (!body.empty()) {
    request.method = "POST";
    request.headers.emplace_back("Content-Type: application/vnd.schemaregistry.v1+json");
    request.body = body;
    request.is_repeatable = true;
  }
  return outage_.outlast([&] { return client_.send(request); });
}

}  // namespace tidemark::io::detail::registry
