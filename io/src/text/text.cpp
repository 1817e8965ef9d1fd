#include "text/text.hpp"

#include <fmt/core.h>
#include <unicode/utf8.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <cstdint>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::io::detail {
namespace {

/// Steps over one character. Negative if the bytes at `at` are not UTF-8.
UChar32 next_character(std::string_view text, std::size_t& at) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  UChar32 character = 0;
  U8_NEXT(bytes, at, text.size(), character);  // NOLINT(bugprone-*,readability-*): ICU's macro.
  return character;
}

std::string_view short_escape(UChar32 character) {
  switch (character) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    case '\\': return "\\\\";
    case '"': return "\\\"";
    default: return {};
  }
}

/// Terminals act on these.
bool is_control(UChar32 character) { return character < 0x20 || (character >= 0x7F && character < 0xA0); }

void append_base64(std::string& out, std::string_view bytes) {
  namespace iterators = boost::archive::iterators;
  using Digit = iterators::base64_from_binary<iterators::transform_width<std::string_view::iterator, 6, 8>>;
  out += R"({"base64":")";
  out.append(Digit(bytes.begin()), Digit(bytes.end()));
  out.append((3 - bytes.size() % 3) % 3, '=');
  out += "\"}";
}

}  // namespace

void append_printable(std::string& out, std::string_view text, bool escape_backslash) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t begin = at;
    const UChar32 character = next_character(text, at);
    const std::string_view bytes = text.substr(begin, at - begin);
    if (!is_control(character) && (character != '\\' || !escape_backslash)) {
      out += bytes;
    } else if (const auto escape = short_escape(character); !escape.empty()) {
      out += escape;
    } else {
      for (const char byte : bytes) out += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
    }
  }
}

std::string abridged(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::size_t end = 0;
  while (end < text.size() && end < longest) next_character(text, end);
  std::string start;
  append_printable(start, text.substr(0, end), false);
  return end < text.size() ? start + "…" : start;
}

void check_separator(char separator) {
  if (separator == '"' || separator == '\n' || separator == '\r' ||
      static_cast<std::uint8_t>(separator) > 0x7F) {
    throw InvalidPipeline(advice("{} cannot separate cells; give --separator one ASCII character such as ;",
                                 in_quotes({&separator, 1})));
  }
}

void append_json_text(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  out += '"';
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t begin = at;
    const char byte = text[at++];
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') continue;
    const UChar32 character = next_character(text, at = begin);
    if (character < 0) {
      out.resize(start);
      append_base64(out, text);
      return;
    }
    if (character >= 0xA0) continue;
    out += text.substr(copied, begin - copied);
    const auto escape = short_escape(character);
    out += escape.empty() ? fmt::format("\\u{:04x}", character) : std::string(escape);
    copied = at;
  }
  out += text.substr(copied);
  out += '"';
}

void append_json_name(std::string& out, std::string_view name) {
  const std::size_t start = out.size();
  append_json_text(out, name);
  if (out[start] != '"') {
    std::string printable;
    append_printable(printable, name, true);
    out.resize(start);
    append_json_text(out, printable);
  }
  out += ':';
}

}  // namespace tidemark::io::detail
