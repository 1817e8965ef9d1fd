#include <unicode/locid.h>
#include <unicode/unistr.h>

#include <boost/algorithm/string/replace.hpp>

#include <array>
#include <limits>

#include "errors/refuse.hpp"
#include "functions/catalog.hpp"
#include "functions/characters.hpp"
#include "functions/conversions.hpp"

namespace tidemark::jobs {
namespace {

Expression text_of(const Call& call) {
  return mapped(Type::text, [](const Value& text) { return text.as_text(); }, as_text(call.arguments[0]));
}

std::string_view joined_text(const Value& first, const Value& second) {
  std::string& both = text_buffer();
  append_text(both, first);
  append_text(both, second);
  return both;
}

Expression concatenation(const Call& call) {
  return mapped(Type::text, joined_text, call.arguments[0], call.arguments[1]);
}

Expression concat(const Call& call) {
  return {Type::text, [parts = call.arguments](const Frame& frame) {
            std::vector<Operand> operands;
            operands.reserve(parts.size());
            for (const Expression& part : parts) operands.push_back(part(frame));
            std::vector<Cursor> cursors(operands.begin(), operands.end());
            return Operand::computed([&](Vector& out) {
              for (std::size_t row = 0; row < frame.size(); ++row) {
                std::string& all = text_buffer();
                for (Cursor& cursor : cursors) append_text(all, cursor[row]);
                push(out, all);
              }
            });
          }};
}

template <bool Upper>
Expression change_case(const Call& call) {
  const auto change = [](const Value& text) -> std::string_view {
    if (is_ascii(text.as_text())) return in_ascii_case(text.as_text(), Upper);
    auto characters = icu::UnicodeString::fromUTF8(text.as_text());
    const icu::Locale& neutral = icu::Locale::getRoot();
    return (Upper ? characters.toUpper(neutral) : characters.toLower(neutral)).toUTF8String(text_buffer());
  };
  return mapped(Type::text, change, as_text(call.arguments[0]));
}

Expression length(const Call& call) {
  const auto count = [](const Value& value) -> std::int64_t {
    if (value.kind() == Value::Kind::list) return std::ssize(value.as_list());
    if (value.is_text() && is_ascii(value.as_text())) return std::ssize(value.as_text());
    return icu::UnicodeString::fromUTF8(to_string(value)).countChar32();
  };
  return mapped(Type::number, count, call.arguments[0]);
}

Expression trim(const Call& call) {
  const auto trimmed = [](const Value& text) -> std::string_view {
    return icu::UnicodeString::fromUTF8(text.as_text()).trim().toUTF8String(text_buffer());
  };
  return mapped(Type::text, trimmed, as_text(call.arguments[0]));
}

/// Where the character after `count` others begins.
std::size_t offset_after(std::string_view text, std::int64_t count) {
  std::size_t offset = 0;
  for (; offset < text.size(); ++offset) {
    if (!U8_IS_TRAIL(text[offset]) && count-- == 0) break;
  }
  return offset;
}

/// How far each is above `least`.
Expression counted_from(const Expression& values, std::int64_t least) {
  const auto count = [least](const Fail& fail, const Value& number) {
    if (number.kind() == Value::Kind::integer && number.as_integer() >= least)
      return Value::integer(number.as_integer() - least);
    return fail(fmt::format("substr needs a whole number from {}, but found {}", least, excerpt(number)));
  };
  return mapped(Type::number, count, as_number(values));
}

Expression substring(const Call& call) {
  std::vector<Expression> parts = call.arguments;
  parts.resize(3, Expression::constant(Value::integer(std::numeric_limits<std::int64_t>::max())));
  const auto cut = [](const Value& text, const Value& skipped, const Value& taken) {
    const std::string_view rest = text.as_text().substr(offset_after(text.as_text(), skipped.as_integer()));
    return rest.substr(0, offset_after(rest, taken.as_integer()));
  };
  return mapped(Type::text, cut, as_text(parts[0]), counted_from(parts[1], 1), counted_from(parts[2], 0));
}

template <bool AtStart>
Expression has_affix(const Call& call) {
  const auto test = [](const Value& text, const Value& affix) {
    return AtStart ? text.as_text().starts_with(affix.as_text()) : text.as_text().ends_with(affix.as_text());
  };
  return mapped(Type::any, test, as_text(call.arguments[0]), as_text(call.arguments[1]));
}

std::string needle_of(const Call& call) {
  const std::string_view needle = call.literal_text(1, "second argument");
  if (needle.empty()) refuse("{} cannot look for empty text", call.syntax.name);
  return std::string(needle);
}

Expression split(const Call& call) {
  const auto parts_of = [separator = needle_of(call)](const Value& whole) {
    const std::string_view text = whole.as_text();
    std::vector<Value> parts;
    for (std::size_t start = 0; !text.empty() && start <= text.size();) {
      const std::size_t end = std::min(text.find(separator, start), text.size());
      parts.push_back(Value::text(text.substr(start, end - start)));
      start = end + separator.size();
    }
    return Value::list(std::move(parts));
  };
  return mapped(Type::any, parts_of, as_text(call.arguments[0]));
}

Expression replace(const Call& call) {
  const auto replaced = [needle = needle_of(call),
                         other = std::string(call.literal_text(2, "replacement"))](const Value& text) {
    return boost::replace_all_copy(std::string(text.as_text()), needle, other);
  };
  return mapped(Type::text, replaced, as_text(call.arguments[0]));
}

constexpr auto text_table = std::to_array<Function>({
    {"||", 2, 2, concatenation},
    {"concat", 1, any_number, concat, "concat(host, path)", "their texts joined, without the nulls"},
    {"text", 1, 1, text_of, "text(status)", "the value as text"},
    {"lower", 1, 1, change_case<false>, "lower(page)", "the text in lower case"},
    {"upper", 1, 1, change_case<true>, "upper(country)", "the text in upper case"},
    {"length", 1, 1, length, "length(page)", "the number of characters or items"},
    {"trim", 1, 1, trim, "trim(name)", "the text without the spaces around it"},
    {"substr", 2, 3, substring, "substr(zip, 1, 2)",
     "so many characters, from a place that is counted from 1"},
    {"starts_with", 2, 2, has_affix<true>, "starts_with(page, '/shop')", "whether the text begins so"},
    {"ends_with", 2, 2, has_affix<false>, "ends_with(page, '.pdf')", "whether the text ends so"},
    {"replace", 3, 3, replace, "replace(phone, ' ', '')", "the text with the third in place of each second"},
    {"split", 2, 2, split, "split(tags, ',')", "a list of the parts between separators"},
});

}  // namespace

std::span<const Function> text_functions() { return text_table; }

}  // namespace tidemark::jobs
