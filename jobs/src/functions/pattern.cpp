#include <re2/re2.h>
#include <unicode/utf8.h>

#include <array>
#include <memory>

#include "errors/refuse.hpp"
#include "functions/catalog.hpp"
#include "functions/characters.hpp"
#include "functions/conversions.hpp"
#include "functions/prefix.hpp"

namespace tidemark::jobs {
namespace {

std::string_view pattern_of(const Call& call) { return call.literal_text(1, "pattern"); }

std::shared_ptr<const RE2> compile_regex(std::string_view pattern, RE2::Options options = {}) {
  options.set_log_errors(false);
  auto regex = std::make_shared<const RE2>(pattern, options);
  if (!regex->ok()) refuse("the pattern is not a regular expression of RE2: {}", regex->error());
  return regex;
}

/// `like` or `ilike`. A pattern without `_` is words between `%`s, which a search finds sooner than RE2 does.
class Like {
 public:
  Like(std::string_view pattern, bool ignores_case)
      : ignores_case_(ignores_case), has_only_words_(!ignores_case || is_ascii(pattern)) {
    std::string regex;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] == '%') {
        regex += ".*";
        words_.emplace_back();
      } else if (pattern[i] == '_') {
        regex += '.';
        has_only_words_ = false;
      } else {
        if (pattern[i] == '\\' && i + 1 < pattern.size()) ++i;
        regex += RE2::QuoteMeta(pattern.substr(i, 1));
        words_.back() += ignores_case ? ascii_lower(pattern.substr(i, 1)).front() : pattern[i];
      }
    }
    RE2::Options options;
    options.set_dot_nl(true);
    options.set_case_sensitive(!ignores_case);
    regex_ = compile_regex(regex, options);
  }

  /// The text that a match begins with, if that is all that the pattern asks for.
  [[nodiscard]] std::optional<Prefix> prefix() const {
    return has_only_words_ && !ignores_case_ && words_.size() == 2 && words_.back().empty()
               ? Prefix::of(words_.front())
               : std::nullopt;
  }

  bool operator()(const Vector& texts, std::size_t row) const {
    const std::string_view text = texts.text(row);
    if (!has_only_words_ || (ignores_case_ && !is_ascii(text))) return RE2::FullMatch(text, *regex_);
    return has_words(ignores_case_ ? in_ascii_case(text, false) : text);
  }

 private:
  [[nodiscard]] bool has_words(std::string_view text) const {
    if (words_.size() == 1) return text == words_.front();
    if (!words_.front().empty() && !text.starts_with(words_.front())) return false;
    text.remove_prefix(words_.front().size());
    for (const std::string& word : std::span{words_}.subspan(1, words_.size() - 2)) {
      const std::size_t found = find_word(text, word);
      if (found == std::string_view::npos) return false;
      text.remove_prefix(found + word.size());
    }
    return words_.back().empty() || text.ends_with(words_.back());
  }

  bool ignores_case_;
  bool has_only_words_;
  std::vector<std::string> words_{""};
  std::shared_ptr<const RE2> regex_;
};

Expression like(const Call& call) {
  const Like test(pattern_of(call), call.syntax.name == "ilike");
  if (const auto prefix = test.prefix())
    return text_test(
        [start = *prefix](const Vector& texts, std::size_t row) { return start.begins(texts, row); },
        as_text(call.arguments[0]));
  return text_test(test, as_text(call.arguments[0]));
}

Expression matches(const Call& call) {
  const auto test = [regex = compile_regex(pattern_of(call))](const Vector& texts, std::size_t row) {
    return RE2::PartialMatch(texts.text(row), *regex);
  };
  return text_test(test, as_text(call.arguments[0]));
}

Expression replace_matches(const Call& call) {
  const auto regex = compile_regex(pattern_of(call));
  const std::string other(call.literal_text(2, "replacement"));
  if (std::string why; !regex->CheckRewriteString(other, &why)) refuse("the replacement is wrong: {}", why);
  const auto replaced = [regex, other](const Value& text) {
    std::string changed(text.as_text());
    RE2::GlobalReplace(&changed, *regex, other);
    return changed;
  };
  return mapped(Type::text, replaced, as_text(call.arguments[0]));
}

/// Finds what a pattern's first group matches, or all of the pattern if it has no group.
class Extractor {
 public:
  explicit Extractor(const Call& call) : regex_(compile_regex(pattern_of(call))) {
    const int groups = regex_->NumberOfCapturingGroups();
    const Value group =
        call.arguments.size() == 3 ? call.syntax.arguments[2].literal : Value::integer(std::min(groups, 1));
    if (group.kind() != Value::Kind::integer || group.as_integer() > groups) {
      refuse("the group must be a number from 0 to {}, as the pattern has no more", groups);
    }
    group_ = static_cast<int>(group.as_integer());
  }

  /// The next match from `position`, which then moves past it.
  std::optional<Value> next(std::string_view text, std::size_t& position) const {
    boost::container::small_vector<re2::StringPiece, 2> spans(group_ + 1);
    if (position > text.size() ||
        !regex_->Match(text, position, text.size(), RE2::UNANCHORED, spans.data(), group_ + 1)) {
      return std::nullopt;
    }
    position = spans[0].data() + spans[0].size() - text.data();
    if (spans[0].empty()) {
      ++position;
      while (position < text.size() && U8_IS_TRAIL(text[position])) ++position;
    }
    const re2::StringPiece found = spans[group_];
    return found.data() ? Value::text({found.data(), found.size()}) : Value{};
  }

 private:
  std::shared_ptr<const RE2> regex_;
  int group_ = 0;
};

Expression extract(const Call& call) {
  const auto first = [extractor = Extractor(call)](const Value& text) {
    std::size_t position = 0;
    return extractor.next(text.as_text(), position);
  };
  return mapped(Type::text, first, as_text(call.arguments[0]));
}

Expression extract_all(const Call& call) {
  const auto all = [extractor = Extractor(call)](const Value& text) {
    std::vector<Value> found;
    std::size_t position = 0;
    while (auto match = extractor.next(text.as_text(), position)) found.push_back(std::move(*match));
    return Value::list(std::move(found));
  };
  return mapped(Type::any, all, as_text(call.arguments[0]));
}

constexpr auto pattern_table = std::to_array<Function>({
    {"like", 2, 2, like},
    {"ilike", 2, 2, like},
    {"regexp_like", 2, 2, matches, "regexp_like(agent, 'bot|crawler')",
     "whether the pattern matches anywhere"},
    {"regexp_replace", 3, 3, replace_matches, "regexp_replace(page, '\\d+', 'N')",
     "the text with every match replaced"},
    {"regexp_extract", 2, 3, extract, "regexp_extract(page, '/products/(\\d+)')", "the first match's group"},
    {"regexp_extract_all", 2, 3, extract_all, "regexp_extract_all(line, '\\pL+')", "a list of the matches"},
});

}  // namespace

std::span<const Function> pattern_functions() { return pattern_table; }

}  // namespace tidemark::jobs
