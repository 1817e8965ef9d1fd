#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <set>

#include "errors/refuse.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/time_reader.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/jobs/script.hpp"
#include "tidemark/jobs/windowing.hpp"
#include "tidemark/jobs/yaml.hpp"

namespace tidemark::jobs {
namespace {

/// A value in a script, with the name that messages give it. Asking it for a shape that it does not have
/// throws `InvalidPipeline` with the file, the line and that name. The document must outlive it.
class ScriptValue {
 public:
  ScriptValue(const YamlNode& node, std::string name, std::string file, Mark mark)
      : node_(&node), name_(std::move(name)), place_{std::move(file), "line", mark.line} {}

  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] bool is_null() const { return node_->kind == YamlNode::Kind::empty; }

  [[nodiscard]] const std::string& text() const {
    if (node_->kind != YamlNode::Kind::text)
      fail(is_null() ? "give it a value" : "expected one value, not a list or a mapping");
    return node_->text;
  }

  /// What `parse` makes of the text. An `InvalidPipeline` from it gets the value's place.
  template <class Parse>
  std::invoke_result_t<Parse, std::string_view> as(const Parse& parse) const {
    const std::string& scalar = text();
    try {
      return parse(scalar);
    } catch (const InvalidPipeline& error) {
      fail(error.what());
    }
  }

  [[nodiscard]] std::vector<ScriptValue> items() const {
    if (node_->kind != YamlNode::Kind::list)
      fail("expected a list, in [brackets] or with a dash before each item");
    std::vector<ScriptValue> all;
    all.reserve(node_->children.size());
    for (const YamlNode& item : node_->children) all.emplace_back(item, name_, place_.split, item.mark);
    return all;
  }

  /// Requires a mapping whose keys are distinct and among `known`. Call it before `find` and `require`.
  void check_keys(const std::vector<std::string>& known) const {
    if (node_->kind != YamlNode::Kind::mapping)
      fail(fmt::format("expected keys and values, as in {{{}: …}}", known.front()));
    std::set<std::string_view> seen;
    for (const YamlNode& entry : node_->children) {
      const ScriptValue at_key(entry, name_, place_.split, entry.key_mark);
      if (std::ranges::count(known, entry.key) == 0)
        at_key.fail(fmt::format("there is no key `{}`; {}", entry.key, suggest_name(entry.key, known)));
      if (!seen.insert(entry.key).second)
        at_key.fail(fmt::format("`{}` is given twice; remove one", entry.key));
    }
  }

  [[nodiscard]] std::optional<ScriptValue> find(std::string_view key) const {
    const auto entry = std::ranges::find(node_->children, key, &YamlNode::key);
    if (entry == node_->children.end()) return std::nullopt;
    return ScriptValue(*entry, entry->key, place_.split, entry->key_mark);
  }

  [[nodiscard]] ScriptValue require(std::string_view key, std::string_view example) const {
    std::optional<ScriptValue> found = find(key);
    if (!found) fail(fmt::format("`{}` is missing; add it, as in {}: {}", key, key, example));
    return *std::move(found);
  }

  [[noreturn]] void fail(std::string_view problem) const {
    refuse("{}: {}: {}", to_string(place_), name_, problem);
  }

 private:
  const YamlNode* node_;
  std::string name_;
  Place place_;
};

std::vector<YamlNode> documents_in(const std::string& text, const std::string& file) try {
  return parse_yaml(text);
} catch (const InvalidYaml& error) {
  refuse("{}: this is not YAML ({}); check brackets, quotes and indentation",
         to_string(Place{file, "line", error.mark.line}), error.what());
}

using Action = ScriptStep::Action;

constexpr std::array<std::pair<std::string_view, Action>, 4> actions{
    {{"add", Action::add}, {"watermark", Action::watermark}, {"clock", Action::clock}, {"end", Action::end}}};

std::int64_t parse_number(std::string_view text) {
  return parse_integer(text, std::numeric_limits<std::int64_t>::min());
}

bool parse_truth(std::string_view text) {
  return parse_choice<bool>(text, {{"true", true}, {"false", false}});
}

Timing parse_timing(std::string_view text) {
  return parse_choice<Timing>(
      text, {{"early", Timing::early}, {"on_time", Timing::on_time}, {"late", Timing::late}});
}

/// Reads the steps of one script, in order.
class StepReader {
 public:
  explicit StepReader(const std::string& zone) : dates_("time", {.format = "iso", .zone = zone}) {}

  std::vector<ScriptStep> steps(const ScriptValue& list) {
    std::vector<ScriptStep> steps;
    const auto ended = [&] { return !steps.empty() && steps.back().action == Action::end; };
    for (const ScriptValue& node : list.items()) {
      if (ended()) node.fail("nothing can follow `end`; move this step before it");
      steps.push_back(step(node));
    }
    if (!ended()) steps.push_back({.place = list.place()});
    return steps;
  }

 private:
  ScriptStep step(const ScriptValue& node) {
    node.check_keys({"add", "watermark", "clock", "end", "expect"});
    const auto given = [&](const auto& action) { return node.find(action.first).has_value(); };
    if (std::ranges::count_if(actions, given) != 1) {
      node.fail("a step has exactly one of add, watermark, clock and end; start each step with a dash");
    }
    const auto [name, action] = *std::ranges::find_if(actions, given);
    const ScriptValue argument = node.require(name, {});
    ScriptStep step{.action = action, .place = node.place()};
    switch (action) {
      case Action::add: step.elements = bundle(argument); break;
      case Action::watermark: step.time = advance(watermark_, argument); break;
      case Action::clock: step.time = advance(clock_, argument); break;
      case Action::end:
        if (!argument.is_null() && !argument.as(parse_truth))
          argument.fail("write `end: true` or leave it out");
        break;
    }
    if (const auto expect = node.find("expect")) {
      step.expect.emplace();
      for (const ScriptValue& pane : expect->items()) step.expect->push_back(expected_pane(pane));
    }
    return step;
  }

  std::vector<ScriptElement> bundle(const ScriptValue& list) {
    std::vector<ScriptElement> elements;
    for (const ScriptValue& node : list.items()) {
      node.check_keys({"time", "key", "value"});
      const auto key = node.find("key");
      const auto value = node.find("value");
      ++elements_read_;
      elements.push_back({key ? key->text() : "", time(node.require("time", "0"), end_of_global_window),
                          value ? value->as(parse_number) : elements_read_});
    }
    if (elements.empty()) list.fail("give it an element, as in [{key: a, time: 0, value: 1}]");
    return elements;
  }

  Timestamp advance(Timestamp& now, const ScriptValue& node) const {
    const Timestamp to = time(node);
    if (to < now) {
      node.fail(fmt::format("it cannot go back from {0} to {1}; give an absolute time of {0} or later",
                            now.time_since_epoch().count(), to.time_since_epoch().count()));
    }
    return now = to;
  }

  /// Milliseconds, a duration since 1970, or a date.
  Timestamp time(const ScriptValue& node, Timestamp latest = max_time) const {
    const Timestamp time = node.as([this](std::string_view text) {
      if (text.find_first_not_of("0123456789", 1) == std::string_view::npos) {
        return Timestamp{Duration{parse_integer(text, -max_duration.count(), max_duration.count())}};
      }
      if (text.find('-', 1) == std::string_view::npos) return Timestamp{parse_duration(text)};
      try {
        return dates_(Value::text(text));
      } catch (const BadInput&) {
        refuse("`{}` is not a time; write milliseconds, a duration such as 90s, or 2021-03-28T02:00", text);
      }
    });
    if (time > latest) node.fail(fmt::format("use a time up to {}", latest.time_since_epoch().count()));
    return time;
  }

  ExpectedPane expected_pane(const ScriptValue& node) const {
    std::vector<std::string> names;
    for (const Member& field : fields_of({})) names.push_back(field.name);
    node.check_keys(names);
    ExpectedPane expected;
    for (const std::string& name : names) {
      if (const auto field = node.find(name)) expected.push_back({name, expected_field(name, *field)});
    }
    return expected;
  }

  Value expected_field(std::string_view name, const ScriptValue& node) const {
    if (name == "key") return Value::text(node.text());
    if (name == "window") return expected_window(node);
    if (name == "values") return expected_values(node);
    if (name == "time") return milliseconds(node);
    if (name == "timing") return Value::text(to_string(node.as(parse_timing)));
    if (name == "first" || name == "last" || name == "retract") return Value::boolean(node.as(parse_truth));
    return Value::integer(node.as(parse_number));
  }

  Value expected_window(const ScriptValue& node) const {
    if (node.is_null()) return {};
    const std::vector<ScriptValue> ends = node.items();
    if (ends.size() != 2) node.fail("write [START, END], or null for the global window");
    return Value::list({milliseconds(ends[0]), milliseconds(ends[1])});
  }

  static Value expected_values(const ScriptValue& node) {
    std::vector<Value> values;
    for (const ScriptValue& item : node.items()) values.push_back(Value::integer(item.as(parse_number)));
    std::ranges::sort(values, {}, &Value::as_integer);
    return Value::list(std::move(values));
  }

  Value milliseconds(const ScriptValue& node) const {
    return Value::integer(time(node).time_since_epoch().count());
  }

  TimeReader dates_;
  Timestamp watermark_ = min_time;
  Timestamp clock_;
  std::int64_t elements_read_ = 0;
};

std::string parse_zone(std::string_view text) {
  static_cast<void>(calendar_days(1, {.zone = std::string(text)}));
  return std::string(text);
}

Script read_script(const ScriptValue& document, std::size_t number) {
  Script script{.name = fmt::format("script {}", number), .place = document.place()};
  std::string zone = "UTC";
  WindowingSpec windowing{.firing = {.mode = Mode::discarding}};
  Options settings = options(windowing);
  settings.push_back({.name = "name", .set = store(script.name)});
  settings.push_back({.name = "timezone", .set = store(zone, parse_zone)});

  std::vector<std::string> keys{"script"};
  for (const Option& setting : settings) keys.emplace_back(setting.name);
  document.check_keys(keys);
  for (const Option& setting : settings) {
    if (const auto value = document.find(setting.name)) value->as(setting.set);
  }
  try {
    script.windows = make_windows(windowing, zone);
  } catch (const InvalidPipeline& error) {
    document.find("window-offset").value_or(document).fail(error.what());
  }
  script.firing = windowing.firing;
  script.steps = StepReader(zone).steps(document.require("script", "[{add: [{time: 0}]}, {watermark: 10}]"));
  return script;
}

}  // namespace

std::vector<Script> parse_scripts(const std::string& text, const std::string& file) {
  std::vector<Script> scripts;
  for (const YamlNode& document : documents_in(text, file)) {
    if (document.kind == YamlNode::Kind::empty) continue;
    scripts.push_back(read_script({document, "script", file, document.mark}, scripts.size() + 1));
  }
  if (scripts.empty()) refuse("{} has no script; see `tidemark simulate --help` for one", file);
  return scripts;
}

}  // namespace tidemark::jobs
