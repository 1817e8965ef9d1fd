#include <fmt/core.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include "functions/catalog.hpp"
#include "functions/characters.hpp"
#include "functions/conversions.hpp"
#include "tidemark/io/detail/conversions.hpp"

// Trackers record addresses as browsers and bots sent them, so these split any text, and check none.

namespace tidemark::jobs {
namespace {

using UrlPart = std::optional<std::string_view>;

/// `scheme://user@host:port/path?query#fragment`, of which only the path is always there.
struct Url {
  explicit Url(std::string_view text) {
    fragment = cut_off(text, text.find('#'));
    query = cut_off(text, text.find('?'));
    const std::size_t colon = text.find_first_of(":/");
    if (colon != std::string_view::npos && text[colon] == ':' &&
        std::isalpha(static_cast<unsigned char>(text[0])) != 0) {
      scheme = text.substr(0, colon);
      text.remove_prefix(colon + 1);
    }
    if (text.starts_with("//")) {
      std::string_view authority = text.substr(2, text.find('/', 2) - 2);
      text.remove_prefix(2 + authority.size());
      authority.remove_prefix(authority.rfind('@') + 1);
      port = cut_off(authority, authority.find(':', authority.rfind(']') + 1));
      host = authority;
    }
    path = text;
  }

  /// Ends the text before the `mark`, and gives what followed that.
  static UrlPart cut_off(std::string_view& text, std::size_t mark) {
    if (mark == std::string_view::npos) return std::nullopt;
    return std::exchange(text, text.substr(0, mark)).substr(mark + 1);
  }

  UrlPart scheme;
  UrlPart host;
  UrlPart port;
  UrlPart path;
  UrlPart query;
  UrlPart fragment;
};

/// The decoded text, or nothing if that is not UTF-8. A `%` without two hexadecimal digits stays.
std::optional<std::string> percent_decoded(std::string_view text, bool plus_is_space = false) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::uint8_t byte = 0;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16).ptr == &text[i + 1] + 2;
    const char plain = plus_is_space && text[i] == '+' ? ' ' : text[i];
    bytes += is_escape ? static_cast<char>(byte) : plain;
    if (is_escape) i += 2;
  }
  if (is_ascii(bytes)) return bytes;
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, bytes.c_str(), static_cast<std::int32_t>(bytes.size()), &status);
  return status == U_INVALID_CHAR_FOUND ? std::nullopt : std::optional{std::move(bytes)};
}

std::string decoded_if_text(std::string_view text) {
  return percent_decoded(text).value_or(std::string(text));
}
std::string form_decoded(std::string_view text) {
  return percent_decoded(text, true).value_or(std::string(text));
}
std::string as_written(std::string_view text) { return std::string(text); }

template <UrlPart Url::* Member, std::string (*Spell)(std::string_view)>
Expression url_part(const Call& call) {
  const auto part_of = [](const Value& url) {
    const UrlPart part = Url(url.as_text()).*Member;
    return part ? std::optional{Spell(*part)} : std::nullopt;
  };
  return mapped(Type::text, part_of, as_text(call.arguments[0]));
}

Expression url_port(const Call& call) {
  const auto port_of = [](const Value& url) {
    const std::string digits(Url(url.as_text()).port.value_or(""));
    std::uint16_t port = 0;
    const auto [end, error] = std::from_chars(digits.c_str(), digits.c_str() + digits.size(), port);
    return error == std::errc{} && *end == '\0' ? Value::integer(port) : Value{};
  };
  return mapped(Type::number, port_of, as_text(call.arguments[0]));
}

Expression url_parameter(const Call& call) {
  const auto find = [](const Value& url, const Value& name) -> std::optional<std::string> {
    for (UrlPart rest = Url(url.as_text()).query; rest;) {
      std::string_view pair = *rest;
      rest = Url::cut_off(pair, pair.find('&'));
      const UrlPart value = Url::cut_off(pair, pair.find('='));
      if (form_decoded(pair) == name.as_text()) return form_decoded(value.value_or(""));
    }
    return std::nullopt;
  };
  // A parameter is as much a field as a cell is, and often a number.
  return mapped(Type::any, find, as_text(call.arguments[0]), as_text(call.arguments[1]));
}

Expression url_decode(const Call& call) {
  const auto decode = [field = call.arguments[0].field()](const Fail& fail, const Value& text) {
    std::optional<std::string> decoded = percent_decoded(text.as_text());
    if (!decoded)
      fail(io::detail::why_not(text, field, "percent-encoded UTF-8", "correct the record, or use try(…)"));
    return decoded;
  };
  return mapped(Type::text, decode, as_text(call.arguments[0]));
}

Expression url_encode(const Call& call) {
  const auto encode = [](const Value& text) -> std::string_view {
    constexpr std::string_view unreserved =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
    std::string& encoded = text_buffer();
    for (const char byte : text.as_text()) {
      const bool is_plain = unreserved.find(byte) != std::string_view::npos;
      encoded += is_plain ? std::string{byte} : fmt::format("%{:02X}", static_cast<std::uint8_t>(byte));
    }
    return encoded;
  };
  return mapped(Type::text, encode, as_text(call.arguments[0]));
}

constexpr auto url_table = std::to_array<Function>({
    {"url_scheme", 1, 1, url_part<&Url::scheme, ascii_lower>, "url_scheme(page)",
     "what precedes the colon, such as https"},
    {"url_host", 1, 1, url_part<&Url::host, ascii_lower>, "url_host(referrer)", "the host, in lower case"},
    {"url_port", 1, 1, url_port, "url_port(page)", "the port, if the address states one"},
    {"url_path", 1, 1, url_part<&Url::path, decoded_if_text>, "url_path(page)", "the path, decoded"},
    {"url_query", 1, 1, url_part<&Url::query, as_written>, "url_query(page)",
     "all the parameters, as they are written"},
    {"url_fragment", 1, 1, url_part<&Url::fragment, decoded_if_text>, "url_fragment(page)",
     "what follows the #, decoded"},
    {"url_parameter", 2, 2, url_parameter, "url_parameter(page, 'utm_source')",
     "the first value of that parameter, decoded"},
    {"url_decode", 1, 1, url_decode, "url_decode(term)", "the text with its percent escapes decoded"},
    {"url_encode", 1, 1, url_encode, "url_encode(term)", "the text with percent escapes"},
});

}  // namespace

std::span<const Function> url_functions() { return url_table; }

}  // namespace tidemark::jobs
