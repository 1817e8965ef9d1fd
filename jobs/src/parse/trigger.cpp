#include <tao/pegtl.hpp>

#include <algorithm>
#include <string>

#include "errors/refuse.hpp"
#include "tidemark/jobs/parse.hpp"

// Two passes: the grammar knows only nested calls, and `TriggerReader` gives them meaning. So a message can
// speak of triggers and their arguments, not of characters.

namespace tidemark::jobs {
namespace {

namespace peg = tao::pegtl;

/// `label=word(arguments)`, where all but the word is optional. Its views point into the text.
struct Call {
  std::string_view label;
  std::string_view word;
  std::vector<Call> arguments;
};

namespace trigger_grammar {

struct Blank : peg::star<peg::space> {};
struct Label : peg::identifier {};
struct Word : peg::plus<peg::sor<peg::alnum, peg::one<'_', '.', '-'>>> {};
struct Open : peg::one<'('> {};
struct Close : peg::one<')'> {};
struct Begin : peg::success {};
struct End : peg::eof {};
struct Labelled : peg::if_then_else<peg::at<Label, Blank, peg::one<'='>>,
                                    peg::seq<Label, Blank, peg::one<'='>, Blank>, peg::success> {};
struct Node;
struct Arguments
    : peg::seq<Open, Blank, peg::sor<Close, peg::seq<peg::list<Node, peg::one<','>>, peg::must<Close>>>> {};
struct Node : peg::seq<Begin, Blank, Labelled, peg::must<Word>, Blank, peg::opt<Arguments>, Blank> {};
struct Whole : peg::seq<Node, peg::must<End>> {};

template <class Rule>
constexpr std::string_view expected = "expected a trigger or a value, as in repeat(count(100))";
template <>
constexpr std::string_view expected<Close> = "expected `,` or `)`";
template <>
constexpr std::string_view expected<End> =
    "expected the end; to combine triggers, use any, all, each or until";

}  // namespace trigger_grammar

struct Parsing {
  std::string_view text;
  std::vector<Call> open = std::vector<Call>(1);  ///< The first only receives the root.
};

template <class Rule>
struct TriggerControl : peg::normal<Rule> {
  template <class Input>
  [[noreturn]] static void raise(const Input& input, Parsing& parsing) {
    refuse_at(parsing.text, input.byte(), trigger_grammar::expected<Rule>);
  }
};

template <class Rule>
struct TriggerAction {};

template <>
struct TriggerAction<trigger_grammar::Begin> {
  static void apply(const auto& input, Parsing& parsing) {
    if (parsing.open.size() > max_depth) {
      refuse_at(parsing.text, input.input().byte(), fmt::format("triggers nest at most {} deep", max_depth));
    }
    parsing.open.emplace_back();
  }
};

template <>
struct TriggerAction<trigger_grammar::Label> {
  static void apply(const auto& input, Parsing& parsing) { parsing.open.back().label = input.string_view(); }
};

template <>
struct TriggerAction<trigger_grammar::Word> {
  static void apply(const auto& input, Parsing& parsing) { parsing.open.back().word = input.string_view(); }
};

template <>
struct TriggerAction<trigger_grammar::Node> {
  static void apply0(Parsing& parsing) {
    Call done = std::move(parsing.open.back());
    parsing.open.pop_back();
    parsing.open.back().arguments.push_back(std::move(done));
  }
};

class TriggerReader {
 public:
  explicit TriggerReader(std::string_view text) : text_(text) {}

  Trigger trigger(const Call& call) const {
    const std::string_view name = call.word;
    if (name == "watermark") return watermark(call);
    if (name == "delay") return delay(call);
    if (name == "count") {
      expect(call, 1, {}, "count(100)");
      return from_value(call.arguments[0], [](auto word) { return after_count(parse_integer(word, 1)); });
    }
    if (name == "default" || name == "never") {
      expect(call, 0, {}, name);
      return name == "never" ? never() : Trigger{};
    }
    if (name == "repeat")
      return combined(call, 1, "repeat(count(100))", [](auto all) { return repeat(all[0]); });
    if (name == "until") {
      return combined(call, 2, "until(repeat(count(100)), watermark)",
                      [](auto all) { return all[0].until(all[1]); });
    }
    const std::size_t several = std::max<std::size_t>(call.arguments.size(), 2);
    if (name == "any") return combined(call, several, "any(count(100), delay(1m))", after_any);
    if (name == "all") return combined(call, several, "all(count(100), delay(1m))", after_all);
    if (name == "each") return combined(call, several, "each(count(1), repeat(count(100)))", after_each);
    fail(name,
         fmt::format("`{}` is not a trigger; use default, watermark, count, delay, repeat, any, all, each, "
                     "until or never",
                     name));
  }

  [[noreturn]] void fail(std::string_view where, std::string_view problem) const {
    refuse_at(text_, where.data() - text_.data(), problem);
  }

 private:
  Trigger watermark(const Call& call) const {
    expect(call, 0, {"early", "late"}, "watermark(early=delay(1m), late=count(1))");
    Trigger result = after_watermark();
    if (const Call* early = labelled(call, "early")) {
      result = placed(*early, [&, child = trigger(*early)] { return result.early(child); });
    }
    if (const Call* late = labelled(call, "late")) {
      result = placed(*late, [&, child = trigger(*late)] { return result.late(child); });
    }
    return result;
  }

  Trigger delay(const Call& call) const {
    expect(call, 1, {"align", "offset"}, "delay(1m) or delay(0s, align=1h, offset=5m)");
    Trigger plain =
        from_value(call.arguments[0], [](auto word) { return after_delay(parse_duration(word)); });
    const Call* align = labelled(call, "align");
    const Call* offset = labelled(call, "offset");
    if (!align && offset)
      fail(offset->label, "an offset needs a period, as in delay(0s, align=1h, offset=5m)");
    if (!align) return plain;
    const Duration shift = offset ? from_value(*offset, parse_duration) : Duration{};
    return from_value(*align, [&](auto word) { return plain.aligned_to(parse_duration(word), shift); });
  }

  Trigger combined(const Call& call, std::size_t count, std::string_view example,
                   Trigger (*combine)(std::vector<Trigger>)) const {
    expect(call, count, {}, example);
    std::vector<Trigger> children;
    children.reserve(count);
    for (const Call& argument : call.arguments) children.push_back(trigger(argument));
    return placed(call, [&] { return combine(std::move(children)); });
  }

  /// Refuses a call unless it has `plain` arguments without a label, and then only distinct `labels`.
  void expect(const Call& call, std::size_t plain, std::initializer_list<std::string_view> labels,
              std::string_view example) const {
    const std::string remedy = fmt::format("{} is written like {}", call.word, example);
    if (call.arguments.size() < plain) fail(call.word, remedy);
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      const Call& argument = call.arguments[i];
      const bool known = std::ranges::find(labels, argument.label) != labels.end();
      const bool fits =
          i < plain ? argument.label.empty() : known && labelled(call, argument.label) == &argument;
      if (!fits) fail(argument.label.empty() ? argument.word : argument.label, remedy);
    }
  }

  static const Call* labelled(const Call& call, std::string_view label) {
    const auto found = std::ranges::find(call.arguments, label, &Call::label);
    return found == call.arguments.end() ? nullptr : &*found;
  }

  template <class Make>
  std::invoke_result_t<Make, std::string_view> from_value(const Call& value, Make make) const {
    if (!value.arguments.empty()) fail(value.word, "expected a number or a duration, but found a trigger");
    return placed(value, [&] { return make(value.word); });
  }

  /// Adds the place of `call` to a refusal by `make`.
  template <class Make>
  std::invoke_result_t<Make> placed(const Call& call, const Make& make) const {
    try {
      return make();
    } catch (const InvalidPipeline& error) {
      fail(call.word, error.what());
    }
  }

  std::string_view text_;
};

}  // namespace

Trigger parse_trigger(std::string_view text) {
  Parsing parsing{text};
  peg::parse<trigger_grammar::Whole, TriggerAction, TriggerControl>(
      peg::memory_input(text.data(), text.size(), ""), parsing);
  const Call& root = parsing.open.front().arguments.front();
  const TriggerReader reader(text);
  if (!root.label.empty()) reader.fail(root.label, "early= and late= go inside watermark(…)");
  return reader.trigger(root);
}

}  // namespace tidemark::jobs
