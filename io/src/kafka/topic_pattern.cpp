#include "tidemark/io/detail/topic_pattern.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <utility>

#include "text/text.hpp"
#include "tidemark/error.hpp"

namespace tidemark::io::detail {
namespace {

std::string expression_of(const std::string& pattern) {
  if (pattern.starts_with('^')) return pattern;
  std::string expression = "^";
  for (const char c : pattern) expression += c == '*' ? ".*" : RE2::QuoteMeta(std::string(1, c));
  return expression + '$';
}

}  // namespace

TopicPattern::TopicPattern(std::string text)
    : text_(std::move(text)), expression_(std::make_shared<RE2>(expression_of(text_), RE2::Quiet)) {
  if (expression_->ok()) return;
  throw InvalidPipeline(
      fmt::format("{} is not a regular expression for topics: {}; correct it, or write a name with * in it",
                  in_quotes(text_), abridged(expression_->error())));
}

bool TopicPattern::matches(std::string_view topic) const {
  if (topic.starts_with('_') && !text_.starts_with('_') && !text_.starts_with("^_")) return false;
  return RE2::PartialMatch({topic.data(), topic.size()}, *expression_);
}

}  // namespace tidemark::io::detail
