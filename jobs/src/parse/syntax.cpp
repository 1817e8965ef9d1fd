#include "parse/syntax.hpp"

#include <boost/algorithm/string/case_conv.hpp>

#include <algorithm>
#include <iterator>
#include <locale>

#include "errors/refuse.hpp"
#include "parse/grammar.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::jobs {
namespace {

// `a + b + c` nests nothing, yet its tree grows with it, and trees are walked by recursion.
constexpr std::size_t max_height = 10 * max_depth;

std::string lower(std::string_view token) {
  return boost::to_lower_copy(std::string(token), std::locale::classic());
}

std::string unquoted(std::string_view token) {
  std::string text;
  for (std::size_t i = 1; i + 1 < token.size(); i += token[i] == token.front() ? 2 : 1) text += token[i];
  return text;
}

/// Builds the tree from tokens, which are views of the text.
class Builder {
 public:
  explicit Builder(std::string_view text) : text_(text) {}

  void literal(std::string_view token, Value value) {
    operands_.push_back({.offset = offset(token), .literal = std::move(value)});
  }

  void number(std::string_view token) {
    Value number = to_number_or_null(Value::text(token));
    try {
      literal(token, number.is_null() ? Value::integer(parse_duration(token).count()) : std::move(number));
    } catch (const InvalidPipeline&) {
      fail(offset(token),
           fmt::format("`{0}` is neither a number nor a duration; for a field, write \"{0}\"", token));
    }
  }

  void field(std::string_view token, std::string name) {
    operands_.push_back({.kind = Syntax::Kind::field, .offset = offset(token), .name = std::move(name)});
  }

  void open(std::string_view token, std::size_t taken) {
    if (open_.size() == max_depth)
      fail(offset(token), fmt::format("expressions nest at most {} deep", max_depth));
    open_.push_back({token, operands_.size() - taken});
  }

  void close() {
    const auto [token, first] = open_.back();
    open_.pop_back();
    if (token == "(") return;
    Syntax call{.kind = Syntax::Kind::call, .offset = offset(token), .name = lower(token)};
    std::move(operands_.begin() + static_cast<std::ptrdiff_t>(first), operands_.end(),
              std::back_inserter(call.arguments));
    operands_.resize(first);
    for (const Syntax& argument : call.arguments) call.height = std::max(call.height, argument.height + 1);
    if (call.height > max_height) {
      fail(call.offset,
           fmt::format("a chain has at most {} terms; for many alternatives, use `in`", max_height));
    }
    operands_.push_back(std::move(call));
  }

  Syntax result() && { return std::move(operands_.front()); }

  [[noreturn]] void fail(std::size_t where, std::string_view problem) const {
    refuse_at(text_, where, problem);
  }

 private:
  struct OpenCall {
    std::string_view token;
    std::size_t first_argument;
  };

  std::size_t offset(std::string_view token) const { return token.data() - text_.data(); }

  std::string_view text_;
  std::vector<Syntax> operands_;
  std::vector<OpenCall> open_;
};

template <class Rule>
struct Control : tao::pegtl::normal<Rule> {
  [[noreturn]] static void raise(const auto& input, Builder& builder) {
    builder.fail(input.byte(), grammar::expected<Rule>);
  }
};

template <class Rule>
struct Action {};

template <class Rule, int Taken>
struct Action<grammar::Open<Rule, Taken>> {
  static void apply(const auto& input, Builder& builder) { builder.open(input.string_view(), Taken); }
};

template <>
struct Action<grammar::Close> {
  static void apply0(Builder& builder) { builder.close(); }
};

template <>
struct Action<grammar::Number> {
  static void apply(const auto& input, Builder& builder) { builder.number(input.string_view()); }
};

template <>
struct Action<grammar::Text> {
  static void apply(const auto& input, Builder& builder) {
    builder.literal(input.string_view(), Value::text(unquoted(input.string_view())));
  }
};

template <>
struct Action<grammar::QuotedMember> : Action<grammar::Text> {};

template <class Rule>
struct Action<grammar::Word<Rule>> {
  static void apply(const auto& input, Builder& builder) {
    builder.literal(input.string_view(), Value::text(input.string_view()));
  }
};

template <>
struct Action<grammar::NoElse> {
  static void apply(const auto& input, Builder& builder) { builder.literal(input.string_view(), {}); }
};

template <>
struct Action<grammar::Constant> {
  static void apply(const auto& input, Builder& builder) {
    const std::string word = lower(input.string_view());
    builder.literal(input.string_view(), word == "null" ? Value{} : Value::boolean(word == "true"));
  }
};

template <>
struct Action<grammar::Field> {
  static void apply(const auto& input, Builder& builder) {
    builder.field(input.string_view(), input.string());
  }
};

template <>
struct Action<grammar::QuotedField> {
  static void apply(const auto& input, Builder& builder) {
    builder.field(input.string_view(), unquoted(input.string_view()));
  }
};

}  // namespace

std::set<std::string> Syntax::fields() const {
  if (kind == Kind::field) return {name};
  std::set<std::string> all;
  for (const Syntax& argument : arguments) all.merge(argument.fields());
  return all;
}

Syntax parse_expression(std::string_view text) {
  Builder builder(text);
  tao::pegtl::parse<grammar::Whole, Action, Control>(tao::pegtl::memory_input(text.data(), text.size(), ""),
                                                     builder);
  return std::move(builder).result();
}

}  // namespace tidemark::jobs
