#include <fmt/core.h>
#include <re2/re2.h>
#include <simdjson.h>

#include <algorithm>
#include <limits>

#include "read/formats.hpp"
#include "read/json_graph.hpp"
#include "read/json_scalars.hpp"
#include "read/json_scanner.hpp"
#include "read/unreadable.hpp"
#include "text/text.hpp"
#include "text/words.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/seen_fields.hpp"

namespace tidemark::io::detail {
namespace {

namespace json = simdjson::ondemand;

static_assert(record_padding >= simdjson::SIMDJSON_PADDING);

/// Reads a number, a boolean or null.
Value read_atom(json::value& value, json::json_type type) {
  if (type == json::json_type::boolean) return Value::boolean(value.get_bool());
  if (type == json::json_type::null) {
    if (!value.is_null()) throw simdjson::simdjson_error(simdjson::N_ATOM_ERROR);
    return {};
  }
  const std::string_view token = trim(value.raw_json_token());
  if (json::number number; value.get_number().get(number) == simdjson::SUCCESS && !number.is_uint64()) {
    // Version 3.0 of simdjson misreads a real of over 19 digits, so its own value is not used.
    return number.is_int64() ? Value::integer(number.get_int64()) : value_of_fraction(token);
  }
  const std::string_view digits = token.substr(token.starts_with('-') ? 1 : 0);
  if (digits.empty() || digits.starts_with('0') || !std::ranges::all_of(digits, is_digit)) {
    throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
  }
  return Value::big_integer(token);
}

std::size_t one_deeper(std::size_t depth) {
  if (depth == max_nesting) {
    throw BadInput(fmt::format("the record is nested over {} levels deep; flatten it", max_nesting));
  }
  return depth + 1;
}

/// Whether a token is infinity or NaN, as Python and others write them, or a number that may be too large for
/// a double.
bool is_beyond_doubles(std::string_view token) {
  static const RE2 with_exponent(R"(-?(0|[1-9]\d*)(\.\d+)?[eE]\+?\d{3,})");
  if (token == "NaN" || token == "Infinity" || token == "-Infinity") return true;
  return token.size() > 4 && is_digit(token.back()) && token.find_first_of("eE") != std::string_view::npos &&
         RE2::FullMatch(re2::StringPiece(&token.front(), token.size()), with_exponent);
}

template <bool IsEnvelope = false>
Value read_value(json::value value, std::size_t depth);

template <bool IsEnvelope = false>
Value read_object(json::object object, std::size_t depth) {
  std::vector<Member> members;
  for (json::field field : object) {
    const std::string_view name = field.unescaped_key();
    members.push_back({std::string(name), read_value<IsEnvelope>(field.value(), depth)});
  }
  return Value::object(std::move(members));
}

Value read_in_envelope(json::value& value) {
  const std::string_view token = trim(value.raw_json_token());
  if (token.starts_with('"')) {
    if (std::string_view text; value.get_string().get(text) == simdjson::SUCCESS) return Value::text(text);
    if (!has_sound_escapes(token)) throw simdjson::simdjson_error(simdjson::STRING_ERROR);
    return unreadable();
  }
  try {
    return read_atom(value, value.type());
  } catch (const simdjson::simdjson_error&) {
    if (!is_beyond_doubles(token)) throw;
    return unreadable();
  }
}

template <bool IsEnvelope>
Value read_value(json::value value, std::size_t depth) {
  if constexpr (IsEnvelope) {
    if (const char first = value.raw_json_token().front(); first != '{' && first != '[')
      return read_in_envelope(value);
  }
  const json::json_type type = value.type();
  if (type == json::json_type::string) return Value::text(value.get_string());
  if (type == json::json_type::object) return read_object<IsEnvelope>(value.get_object(), one_deeper(depth));
  if (type != json::json_type::array) return read_atom(value, type);
  const std::size_t deeper = one_deeper(depth);
  std::vector<Value> items;
  for (const json::value item : value.get_array()) items.push_back(read_value<IsEnvelope>(item, deeper));
  return Value::list(std::move(items));
}

/// simdjson's On Demand parser checks only what it is asked for, so even a value that nobody wants is
/// visited. It need only be well formed.
void check_value(json::value value, std::size_t depth) {
  const std::string_view token = trim(value.raw_json_token());
  if (is_beyond_doubles(token)) return;
  const json::json_type type = value.type();
  if (type == json::json_type::string) {
    if (!has_sound_escapes(token)) throw simdjson::simdjson_error(simdjson::STRING_ERROR);
    static_cast<void>(value.get_raw_json_string().value());
  } else if (type == json::json_type::object) {
    const std::size_t deeper = one_deeper(depth);
    for (json::field field : value.get_object()) {
      static_cast<void>(field.unescaped_key().value());
      check_value(field.value(), deeper);
    }
  } else if (type == json::json_type::array) {
    const std::size_t deeper = one_deeper(depth);
    for (const json::value item : value.get_array()) check_value(item, deeper);
  } else {
    read_atom(value, type);
  }
}

bool holds_object(json::value& value) { return value.raw_json_token().starts_with('{'); }

/// Adds the names and paths in an object that has been checked.
void list_names(json::object object, const std::string& prefix, std::vector<std::string>& names) {
  for (json::field field : object) {
    names.push_back(prefix + std::string(field.unescaped_key().value()));
    if (holds_object(field.value())) list_names(field.value().get_object(), names.back() + '.', names);
  }
}

[[noreturn]] void refuse_json(std::string_view record, simdjson::error_code code, const char* near) {
  require_utf8(record);
  const std::string_view text = trim(record);
  if (text == "{") {
    throw BadInput("the object spans several lines, unlike the first; give each a line (`jq -c .` does)");
  }
  if (!text.starts_with('{')) {
    throw BadInput(advice("{} is not a JSON object; correct the record or give --format", in_quotes(text)));
  }
  const auto cause = [&]() -> std::string_view {
    switch (code) {
      case simdjson::UNCLOSED_STRING: return "it ends inside a string, as if cut off";
      case simdjson::INCOMPLETE_ARRAY_OR_OBJECT: return "it does not end with `}`, as if cut off or run on";
      case simdjson::TRAILING_CONTENT: return "there is more after the object";
      case simdjson::UNESCAPED_CHARS: return "a string holds a control character";
      case simdjson::STRING_ERROR: return "a string has a wrong escape";
      case simdjson::NUMBER_ERROR: return "a number is malformed or too large";
      default: return "a value, comma, colon, quote or bracket is wrong or missing";
    }
  };
  const bool located = near != nullptr && near > record.data() && near < record.data() + record.size();
  const std::string where = located ? ", near " + in_quotes(record.substr(near - record.data(), 24)) : "";
  throw BadInput(fmt::format("the record is not valid JSON: {}{}; correct it", cause(), where));
}

class JsonDecoder final : public RecordDecoder {
 public:
  JsonDecoder(const WantedFields& wanted_fields, SeenFields& seen_fields)
      : wanted_fields_(wanted_fields),
        seen_fields_(seen_fields),
        unseen_(seen_fields.unseen()),
        graph_(wanted_fields) {
    for (std::size_t i = 0; i < wanted_fields.named.size(); ++i) {
      paths_.push_back({wanted_fields.named[i].name, i});
      if (wanted_fields.named[i].required) required_.push_back(i);
    }
  }

  void decode(std::string_view record, Row& row) override {
    if (!may_scan() || !decode_by_scan(record, row)) decode_declined(record, row);
  }

 private:
  /// What is left of a wanted field's name inside some object.
  struct Path {
    std::string_view rest;
    std::size_t field;
  };
  using Paths = boost::container::small_vector<Path, 4>;

  static constexpr std::size_t absent = std::numeric_limits<std::size_t>::max();

  /// While a field is unseen, `SeenFields` needs one record's names to suggest.
  [[nodiscard]] bool may_scan() const {
    return !wanted_fields_.whole_record && (unseen_.empty() || sampled_);
  }

  void scan(const char* text, std::span<const Located> records, std::span<bool> taken) override {
    if (!may_scan()) return;
    scanner_.scan(text, records, taken);
    decline_by_fields(taken);
    if (is_padded_utf8(span_of(text, records))) return;
    for (std::size_t i = 0; i < records.size(); ++i)
      taken[i] = taken[i] && is_padded_utf8(records[i].in(text));
  }

  void push_scanned(std::size_t field, std::size_t first, std::size_t count, Vector& values) override {
    graph_.tokens()[field].push(first, count, values);
  }

  bool decode_by_scan(std::string_view record, Row& row) {
    if (!is_padded_utf8(record)) return false;
    bool is_taken = scanner_.scan(record);
    decline_by_fields({&is_taken, 1});
    for (std::size_t i = 0; is_taken && i < paths_.size(); ++i)
      row[wanted_fields_.named[i].slot] = graph_.tokens()[i].value(0);
    return is_taken;
  }

  /// The parser says what a record lacks, and tells `SeenFields` what is new in one.
  void decline_by_fields(std::span<bool> taken) {
    const auto expect = [&](std::size_t field, bool is_there) {
      const JsonTokens& tokens = graph_.tokens()[field];
      if (is_there && tokens.has_all()) return;
      for (std::size_t i = 0; i < taken.size(); ++i) {
        if (tokens.has(i) != is_there) taken[i] = false;
      }
    };
    for (const std::size_t field : required_) expect(field, true);
    for (const std::size_t field : unseen_) expect(field, false);
  }

  [[gnu::noinline]] void decode_declined(std::string_view record, Row& row) override {
    found_at_.assign(paths_.size(), absent);
    parse(record, [&](json::object object) {
      if (const auto whole = wanted_fields_.whole_record) {
        row[*whole] = wanted_fields_.is_of_envelopes ? read_object<true>(object, 1) : read_object(object, 1);
        pick(row[*whole], paths_, 1, row);
      } else {
        pick(object, paths_, 1, row);
      }
    });
    if (!unseen_.empty()) note_seen_fields(record);
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      const auto& [name, slot, required] = wanted_fields_.named[i];
      if (required && found_at_[i] == absent) throw BadInput(why_missing(name, names_in(record)));
    }
  }

  template <class Visit>
  void parse(std::string_view record, Visit visit) {
    json::document document;
    const auto code =
        parser_.iterate(record.data(), record.size(), record.size() + record_padding).get(document);
    if (code != simdjson::SUCCESS) refuse_json(record, code, nullptr);
    const auto location = [&] {
      const char* at = nullptr;
      return document.current_location().get(at) == simdjson::SUCCESS ? at : nullptr;
    };
    try {
      visit(document.get_object());
    } catch (const simdjson::simdjson_error& error) {
      refuse_json(record, error.error(), location());
    }
    if (const char* more = location()) refuse_json(record, simdjson::TRAILING_CONTENT, more);
  }

  /// Gives the field that `name` completes, if any, and adds to `deeper` the paths that lead through it.
  static const Path* follow(std::span<const Path> paths, std::string_view name, Paths& deeper) {
    const Path* complete = nullptr;
    for (const Path& path : paths) {
      if (path.rest.size() <= name.size()) {
        if (path.rest == name) complete = &path;
      } else if (path.rest[name.size()] == '.' && path.rest.starts_with(name)) {
        deeper.push_back({path.rest.substr(name.size() + 1), path.field});
      }
    }
    return complete;
  }

  void pick(json::object object, std::span<const Path> paths, std::size_t depth, Row& row) {
    for (json::field field : object) {
      Paths deeper;
      const Path* complete = follow(paths, field.unescaped_key(), deeper);
      json::value& value = field.value();
      if (complete) {
        Value whole = read_value(value, depth);
        pick(whole, {deeper.data(), deeper.size()}, depth + 1, row);
        keep(std::move(whole), *complete, depth, row);
      } else if (!deeper.empty() && holds_object(value)) {
        pick(value.get_object().value(), {deeper.data(), deeper.size()}, one_deeper(depth), row);
      } else {
        check_value(value, depth);
      }
    }
  }

  /// Follows paths into a value that is also wanted whole, since simdjson can read it only once.
  void pick(const Value& object, std::span<const Path> paths, std::size_t depth, Row& row) {
    if (paths.empty() || object.kind() != Value::Kind::object) return;
    for (const Member& member : object.as_object()) {
      Paths deeper;
      if (const Path* complete = follow(paths, member.name, deeper))
        keep(member.value, *complete, depth, row);
      pick(member.value, {deeper.data(), deeper.size()}, depth + 1, row);
    }
  }

  /// A name with dots in it wins over a path, and otherwise the later of two wins.
  void keep(Value value, const Path& path, std::size_t depth, Row& row) {
    if (depth > found_at_[path.field]) return;
    found_at_[path.field] = depth;
    row[wanted_fields_.named[path.field].slot] = std::move(value);
  }

  void note_seen_fields(std::string_view record) {
    std::erase_if(unseen_, [&](std::size_t field) {
      if (found_at_[field] == absent) return false;
      seen_fields_.mark_seen(field);
      return true;
    });
    if (!unseen_.empty() && !std::exchange(sampled_, true)) seen_fields_.add_sample(names_in(record));
  }

  std::vector<std::string> names_in(std::string_view record) {
    std::vector<std::string> names;
    parse(record, [&](json::object object) { list_names(object, "", names); });
    return names;
  }

  const WantedFields& wanted_fields_;
  SeenFields& seen_fields_;
  json::parser parser_;
  std::vector<Path> paths_;
  std::vector<std::size_t> found_at_;  // For each named field, its depth in this record.
  std::vector<std::size_t> required_;
  std::vector<std::size_t> unseen_;
  bool sampled_ = false;
  JsonGraph graph_;
  JsonScanner scanner_{graph_};
};

}  // namespace

std::unique_ptr<RecordDecoder> json_decoder(const WantedFields& wanted_fields, SeenFields& seen_fields) {
  return std::make_unique<JsonDecoder>(wanted_fields, seen_fields);
}

bool is_padded_utf8(std::string_view text) {
  constexpr std::size_t worth_a_call = 256;
  return (text.size() < worth_a_call && is_surely_ascii(text)) ||
         simdjson::validate_utf8(text.data(), text.size());
}

void require_utf8(std::string_view text) {
  if (!is_padded_utf8(text)) {
    throw BadInput(in_users_terms("the text is not UTF-8; give --encoding, such as windows-1252 or utf-16"));
  }
}

}  // namespace tidemark::io::detail
