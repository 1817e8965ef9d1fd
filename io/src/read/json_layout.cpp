#include <algorithm>

#include "read/formats.hpp"
#include "read/json_scalars.hpp"
#include "read/lines.hpp"
#include "text.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr std::size_t nowhere = std::string_view::npos;

std::int64_t lines_in(std::string_view text) { return static_cast<std::int64_t>(count_byte(text, '\n')); }

class JsonLayout : public Layout {
 public:
  JsonLayout(const Projection& projection, FieldCensus& census) : projection_(projection), census_(census) {}

  std::unique_ptr<RecordDecoder> decoder() const override { return json_decoder(projection_, census_); }

 private:
  const Projection& projection_;
  FieldCensus& census_;
};

class JsonLines final : public JsonLayout {
 public:
  JsonLines(const Projection& projection, FieldCensus& census, char newline)
      : JsonLayout(projection, census), newline_(newline) {}

  Cut cut(std::string_view text, std::size_t max_records, bool ended,
          std::vector<Located>& records) const override {
    return cut_lines(text, max_records, ended, newline_, records,
                     [](std::string_view line) { return trim_front(line).empty(); });
  }

 private:
  char newline_;
};

/// The items of one array. A record takes its comma with it; the closing bracket is left for `check_end`.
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
      throw BadInput("there is more after the JSON array; write one array a file, or one object a line");
    }
  }

 private:
  static Extent find(std::string_view text, bool ended) {
    const std::size_t begin = text.find_first_not_of(spaces);
    if (begin == nowhere || text[begin] == ']') return {};
    const std::size_t end = end_of_item(text, begin);
    if (end >= text.size() && !ended) return {};
    const std::size_t size = end < text.size() && text[end] == ',' ? end + 1 : std::min(end, text.size());
    return Extent{.record = trim(text.substr(begin, end - begin)),
                  .size = size,
                  .lines_before = lines_in(text.substr(0, begin)),
                  .lines = lines_in(text.substr(0, size)),
                  .blank = begin == end};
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

  // No string holds a line break, so a lost quote does no harm beyond its line.
  static std::size_t end_of_string(std::string_view text, std::size_t at) {
    while (at < text.size()) {
      at = static_cast<std::size_t>(skip_plain_text(&text[at], text.data() + text.size()) - text.data());
      if (at >= text.size() || text[at] == '"' || text[at] == '\n') break;
      at += text[at] == '\\' ? 2 : 1;
    }
    return at;
  }
};

}  // namespace

std::optional<Opening> open_json(std::string_view head, bool ended, const Projection& projection,
                                 FieldCensus& census) {
  const std::size_t first = head.find_first_not_of(spaces);
  const bool bracket = first != nowhere && head[first] == '[';
  const std::size_t telling = bracket ? head.find_first_not_of(spaces, first + 1) : first;
  if (telling == nowhere && !ended) return std::nullopt;
  if (bracket && telling != nowhere && (head[telling] == '{' || head[telling] == ']')) {
    return Opening{.layout = std::make_shared<JsonArray>(projection, census),
                   .preamble = {.size = first + 1, .lines = lines_in(head.substr(0, first))}};
  }
  const auto newline = newline_of(head, ended);
  if (!newline) return std::nullopt;
  return Opening{.layout = std::make_shared<JsonLines>(projection, census, *newline)};
}

}  // namespace tidemark::io::detail
