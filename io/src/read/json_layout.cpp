#include <algorithm>

#include "read/formats.hpp"
#include "read/json_scalars.hpp"
#include "read/lines.hpp"
#include "text/text.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr std::size_t nowhere = std::string_view::npos;

std::int64_t lines_in(std::string_view text) { return static_cast<std::int64_t>(count_byte(text, '\n')); }

/// Finds the end of a string from inside it. No string holds a line break, so a lost quote does no harm
/// beyond its line.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  while (at < text.size()) {
    at = static_cast<std::size_t>(skip_plain_text(&text[at], text.data() + text.size()) - text.data());
    if (at >= text.size() || text[at] == '"' || text[at] == '\n') break;
    at += text[at] == '\\' ? 2 : 1;
  }
  return at;
}

/// Just after the object that starts at `at`, or `nowhere`. A broken one ends where a line starts an object
/// that cannot be part of it.
std::size_t end_of_object(std::string_view text, std::size_t at) {
  std::string open;  // The brackets that have yet to close.
  for (char before = '\0'; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '{' && !open.empty() && text[at - 1] == '\n') {
      const bool is_value = before == ':' || (open.back() == '[' && (before == '[' || before == ','));
      if (!is_value) return at;
    }
    if (c == '"') at = end_of_string(text, at + 1);
    if (c == '{' || c == '[') open += c;
    if (c == '}' || c == ']') open.pop_back();
    if (open.empty()) return at + 1;
    if (!is_space(c)) before = c;
  }
  return nowhere;
}

Extent extent_of(std::string_view text, std::size_t begin, std::size_t end, std::size_t size) {
  return {.record = trim(text.substr(begin, end - begin)),
          .size = size,
          .lines_before = lines_in(text.substr(0, begin)),
          .lines = lines_in(text.substr(0, size)),
          .blank = begin == end};
}

class JsonLayout : public RecordLayout {
 public:
  JsonLayout(const WantedFields& wanted_fields, SeenFields& seen_fields)
      : wanted_fields_(wanted_fields), seen_fields_(seen_fields) {}

  std::unique_ptr<RecordDecoder> decoder() const override {
    return json_decoder(wanted_fields_, seen_fields_);
  }

 private:
  const WantedFields& wanted_fields_;
  SeenFields& seen_fields_;
};

class JsonLines final : public JsonLayout {
 public:
  JsonLines(const WantedFields& wanted_fields, SeenFields& seen_fields, char newline)
      : JsonLayout(wanted_fields, seen_fields), newline_(newline) {}

  Cut cut(std::string_view text, std::size_t max_records, bool ended,
          std::vector<Located>& records) const override {
    return cut_lines(text, max_records, ended, newline_, records,
                     [](std::string_view line) { return trim_front(line).empty(); });
  }

 private:
  char newline_;
};

/// Objects with any space between and within them. Anything else is a record to the end of its line.
class JsonSequence final : public JsonLayout {
 public:
  using JsonLayout::JsonLayout;

  Cut cut(std::string_view text, std::size_t max_records, bool ended,
          std::vector<Located>& records) const override {
    return cut_each(text, max_records, records, [=](std::string_view rest) {
      const std::size_t begin = rest.find_first_not_of(" \t\r\n,");
      if (begin == nowhere) return extent_of(rest, rest.size(), rest.size(), rest.size());
      const std::size_t end = rest[begin] == '{' ? end_of_object(rest, begin) : rest.find('\n', begin);
      if (end == nowhere && !ended) return Extent{};
      const std::size_t size = std::min(end, rest.size());
      return extent_of(rest, begin, size, size);
    });
  }
};

/// The items of arrays. A record takes its comma with it; the last bracket is left for `check_end`.
class JsonArray final : public JsonLayout {
 public:
  using JsonLayout::JsonLayout;

  Cut cut(std::string_view text, std::size_t max_records, bool ended,
          std::vector<Located>& records) const override {
    return cut_each(text, max_records, records, [=](std::string_view rest) { return find(rest, ended); });
  }

  void check_end(std::string_view rest) const override {
    if (trim(rest).empty()) throw BadInput("the JSON array is never closed; get a whole copy of the file");
    if (trim(rest) != "]") {
      throw BadInput("there is more after the JSON array; write only arrays, or only objects");
    }
  }

 private:
  static Extent find(std::string_view text, bool ended) {
    const std::size_t begin = text.find_first_not_of(spaces);
    if (begin == nowhere) return {};
    if (text[begin] == ']') {
      const std::size_t next = text.find_first_not_of(spaces, begin + 1);
      return next != nowhere && text[next] == '[' ? extent_of(text, next, next, next + 1) : Extent{};
    }
    const std::size_t end = end_of_item(text, begin);
    if (end >= text.size() && !ended) return {};
    const std::size_t size = end < text.size() && text[end] == ',' ? end + 1 : std::min(end, text.size());
    return extent_of(text, begin, end, size);
  }

  static std::size_t end_of_item(std::string_view text, std::size_t at) {
    for (std::size_t depth = 0; at < text.size(); ++at) {
      const char c = text[at];
      if (c == '"') {
        at = end_of_string(text, at + 1);
      } else if (c == '{' || c == '[') {
        ++depth;
      } else if (depth > 0) {
        if (c == '}' || c == ']') --depth;
      } else if (c == ',' || c == ']') {
        break;
      }
    }
    return at;
  }
};

/// Whether the object at `first` spans lines or shares one with the next. Nothing if it must see more.
std::optional<bool> starts_sequence(std::string_view head, std::size_t first, bool ended) {
  const std::optional<bool> undecided = ended ? std::optional{false} : std::nullopt;
  const std::size_t line_end = head.find_first_of("\r\n", first);
  const std::string_view line = head.substr(0, line_end);
  if (const std::size_t end = end_of_object(line, first); end != nowhere) {
    const std::size_t next = line.find_first_not_of(" \t,", end);
    if (next != nowhere) return line[next] == '{';
    return line_end == nowhere ? undecided : false;
  }
  // A line that was cut off must not pass for the start of a pretty-printed object.
  const std::size_t next = head.find_first_not_of(spaces, line_end);
  if (next == nowhere) return undecided;
  if (count_byte(line, '"') % 2 == 1) return false;
  const bool is_indented = head[next - 1] == ' ' || head[next - 1] == '\t';
  return head[next] == '"' || head[next] == '}' || head[next] == ',' ||
         (is_indented && trim(line).ends_with('['));
}

}  // namespace

std::optional<std::vector<std::string_view>> objects_in_message(std::string_view payload) {
  const std::string padded = std::string(payload).append(record_padding, '\0');
  const std::string_view text(padded.data(), payload.size());
  std::vector<std::string_view> objects;
  bool is_in_array = false;
  bool has_array = false;
  for (std::size_t at = 0; (at = text.find_first_not_of(" \t\r\n,", at)) != nowhere;) {
    if (text[at] == (is_in_array ? ']' : '[')) {
      is_in_array = !is_in_array;
      has_array = true;
      ++at;
      continue;
    }
    const std::size_t end = text[at] == '{' ? end_of_object(text, at) : nowhere;
    if (end == nowhere) return std::nullopt;
    objects.push_back(payload.substr(at, end - at));
    at = end;
  }
  return !is_in_array && (has_array || objects.size() > 1) ? std::optional{std::move(objects)} : std::nullopt;
}

std::optional<Opening> open_json(std::string_view head, bool ended, const WantedFields& wanted_fields,
                                 SeenFields& seen_fields) {
  const std::size_t first = head.find_first_not_of(spaces);
  const bool bracket = first != nowhere && head[first] == '[';
  const std::size_t telling = bracket ? head.find_first_not_of(spaces, first + 1) : first;
  if (telling == nowhere && !ended) return std::nullopt;
  if (bracket && telling != nowhere && (head[telling] == '{' || head[telling] == ']')) {
    return Opening{.layout = std::make_shared<JsonArray>(wanted_fields, seen_fields),
                   .preamble = {.size = first + 1, .lines = lines_in(head.substr(0, first))}};
  }
  const auto is_sequence =
      first != nowhere && head[first] == '{' ? starts_sequence(head, first, ended) : false;
  if (!is_sequence) return std::nullopt;
  if (*is_sequence) return Opening{.layout = std::make_shared<JsonSequence>(wanted_fields, seen_fields)};
  const auto newline = newline_of(head, ended);
  if (!newline) return std::nullopt;
  return Opening{.layout = std::make_shared<JsonLines>(wanted_fields, seen_fields, *newline)};
}

}  // namespace tidemark::io::detail
