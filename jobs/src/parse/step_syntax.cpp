#include "parse/step_syntax.hpp"

#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <locale>

#include "errors/refuse.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::jobs {
namespace {

std::string trimmed(std::string_view text) {
  return boost::trim_copy(std::string(text), std::locale::classic());
}

template <class Tree>
std::vector<Parsed<Tree>> parse_each(const std::vector<std::string>& texts, Tree (*parse)(std::string_view)) {
  std::vector<Parsed<Tree>> all;
  all.reserve(texts.size());
  for (const std::string& text : texts) all.emplace_back(text, parse);
  return all;
}

std::optional<Phrase> parse_if_given(const std::optional<std::string>& text) {
  return text ? std::optional{parse_phrase(*text)} : std::nullopt;
}

}  // namespace

std::vector<Phrase> parse_arguments(std::string_view text) {
  std::vector<Phrase> arguments;
  std::size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (letter == '\'' || letter == '"') {
      quote = letter;
    } else if (letter == '(' || letter == ')') {
      depth += letter == '(' ? 1 : -1;
    } else if (letter == ',' && depth == 0) {
      arguments.push_back(parse_phrase(trimmed(text.substr(start, i - start))));
      start = i + 1;
    }
  }
  if (!text.empty()) arguments.push_back(parse_phrase(trimmed(text.substr(start))));
  return arguments;
}

AggregateCall parse_aggregate(std::string_view text) {
  static const RE2 shape(R"((?is)(?:([^(]*)=)?(([^(=]*)\((.*?)\)(?:\s*filter\s*\(\s*where\b(.+)\))?)\s*)");
  static const RE2 unfinished_filter(R"((?is).*\)\s*filter\s*\(.*)");
  re2::StringPiece name;
  std::string written;
  std::string function;
  std::string inside;
  std::string filter;
  if (!RE2::FullMatch(text, shape, &name, &written, &function, &inside, &filter))
    refuse("`{}` is not an aggregate; write it like count(), sum(price) or revenue=sum(price * quantity)",
           text);
  if (filter.empty() && RE2::FullMatch(written, unfinished_filter))
    refuse("`{}` has a filter without `where`; write it like count() filter (where price > 0)", text);

  function = boost::to_lower_copy(trimmed(function), std::locale::classic());
  std::optional<double> fraction;
  if (function == "quantile") {
    const std::size_t comma = inside.rfind(',');
    if (comma == std::string::npos) refuse("quantile needs a fraction, as in quantile(latency, 0.99)");
    fraction = parse_share(trimmed(inside.substr(comma + 1)));
    inside.resize(comma);
  }
  inside = trimmed(inside);
  if (inside == "*") inside.clear();

  AggregateCall call{std::nullopt, written, function, parse_phrase(inside), parse_arguments(inside),
                     fraction};
  const std::size_t first_sign = inside.find_first_of("()'\"");
  call.closes_early = first_sign != std::string::npos && inside[first_sign] == ')';
  if (name.data() != nullptr) call.name = trimmed(std::string(name));
  if (call.name == "") refuse("`{}` lacks a name before its `=`", text);
  if (!filter.empty()) call.filter = parse_phrase(trimmed(filter));
  return call;
}

Assignment parse_assignment(std::string_view text) {
  static const RE2 named(R"re((?s)\s*(?:"((?:[^"]|"")+)"|([^"'()<>!=]*?))\s*=\s*([^=].*?)?\s*)re");
  static const RE2 case_test(R"((?is)case\s(.*\s)?when\s.*)");
  std::string quoted;
  std::string plain;
  std::string rest;
  if (!RE2::FullMatch(text, named, &quoted, &plain, &rest) || RE2::FullMatch(plain, case_test))
    return {std::nullopt, parse_phrase(std::string(text))};
  RE2::GlobalReplace(&quoted, "\"\"", "\"");
  if (quoted.empty() && plain.empty()) refuse("`{}` lacks a name before its `=`", text);
  if (rest.empty()) refuse("`{}` lacks an expression after its `=`", text);
  return {quoted + plain, parse_phrase(std::move(rest))};
}

Pairing parse_pairing(std::string_view text) {
  static const RE2 paired(R"((?s)\s*(.*[^\s=])\s*==?\s*([^=]*[^\s=])\s*)");
  Pairing pairing{std::string(text), std::string(text)};
  RE2::FullMatch(text, paired, &pairing.left, &pairing.right);
  return pairing;
}

StepSyntax::StepSyntax(const StepSpec& step)
    : spec(step),
      explode(parse_each(step.explode, parse_assignment)),
      derive(parse_each(step.derive, parse_assignment)),
      where(parse_if_given(step.where)),
      dedupe(parse_if_given(step.dedupe)),
      keys(parse_each(step.keys, parse_expression)),
      aggregates(parse_each(step.aggregates, parse_aggregate)),
      having(parse_if_given(step.having)),
      by(parse_if_given(step.by)),
      select(parse_each(step.select, parse_assignment)) {
  for (const LookupSpec& lookup : step.lookups) {
    std::vector<LookupKey>& key = lookups.emplace_back();
    for (const std::string& text : lookup.on) {
      auto [value, column] = parse_pairing(text);
      key.push_back({parse_phrase(std::move(value)), std::move(column)});
    }
  }
}

}  // namespace tidemark::jobs
