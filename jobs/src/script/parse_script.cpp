#include <algorithm>
#include <array>
#include <limits>

#include "refuse.hpp"
#include "script/yaml.hpp"
#include "tidemark/io/time_reader.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/jobs/script.hpp"
#include "tidemark/jobs/windowing.hpp"

namespace tidemark::jobs {
namespace {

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

  std::vector<ScriptStep> steps(const Yaml& list) {
    std::vector<ScriptStep> steps;
    const auto ended = [&] { return !steps.empty() && steps.back().action == Action::end; };
    for (const Yaml& node : list.items()) {
      if (ended()) node.fail("nothing can follow `end`; move this step before it");
      steps.push_back(step(node));
    }
    if (!ended()) steps.push_back({.place = list.place()});
    return steps;
  }

 private:
  ScriptStep step(const Yaml& node) {
    node.check_keys({"add", "watermark", "clock", "end", "expect"});
    const auto given = [&](const auto& action) { return node.find(action.first).has_value(); };
    if (std::ranges::count_if(actions, given) != 1) {
      node.fail("a step has exactly one of add, watermark, clock and end; start each step with a dash");
    }
    const auto [name, action] = *std::ranges::find_if(actions, given);
    const Yaml argument = node.require(name, {});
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
      for (const Yaml& pane : expect->items()) step.expect->push_back(expected_pane(pane));
    }
    return step;
  }

  std::vector<ScriptElement> bundle(const Yaml& list) {
    std::vector<ScriptElement> elements;
    for (const Yaml& node : list.items()) {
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

  Timestamp advance(Timestamp& now, const Yaml& node) const {
    const Timestamp to = time(node);
    if (to < now) {
      node.fail(fmt::format("it cannot go back from {0} to {1}; give an absolute time of {0} or later",
                            now.time_since_epoch().count(), to.time_since_epoch().count()));
    }
    return now = to;
  }

  /// Milliseconds, a duration since 1970, or a date.
  Timestamp time(const Yaml& node, Timestamp latest = max_time) const {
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

  ExpectedPane expected_pane(const Yaml& node) const {
    std::vector<std::string> names;
    for (const Member& field : fields_of({})) names.push_back(field.name);
    node.check_keys(names);
    ExpectedPane expected;
    for (const std::string& name : names) {
      if (const auto field = node.find(name)) expected.push_back({name, expected_field(name, *field)});
    }
    return expected;
  }

  Value expected_field(std::string_view name, const Yaml& node) const {
    if (name == "key") return Value::text(node.text());
    if (name == "window") return expected_window(node);
    if (name == "values") return expected_values(node);
    if (name == "time") return milliseconds(node);
    if (name == "timing") return Value::text(to_string(node.as(parse_timing)));
    if (name == "first" || name == "last" || name == "retract") return Value::boolean(node.as(parse_truth));
    return Value::integer(node.as(parse_number));
  }

  Value expected_window(const Yaml& node) const {
    if (node.is_null()) return {};
    const std::vector<Yaml> ends = node.items();
    if (ends.size() != 2) node.fail("write [START, END], or null for the global window");
    return Value::list({milliseconds(ends[0]), milliseconds(ends[1])});
  }

  static Value expected_values(const Yaml& node) {
    std::vector<Value> values;
    for (const Yaml& item : node.items()) values.push_back(Value::integer(item.as(parse_number)));
    std::ranges::sort(values, {}, &Value::as_integer);
    return Value::list(std::move(values));
  }

  Value milliseconds(const Yaml& node) const { return Value::integer(time(node).time_since_epoch().count()); }

  TimeReader dates_;
  Timestamp watermark_ = min_time;
  Timestamp clock_;
  std::int64_t elements_read_ = 0;
};

std::string parse_zone(std::string_view text) {
  static_cast<void>(calendar_days(1, {.zone = std::string(text)}));
  return std::string(text);
}

Script read_script(const Yaml& document, std::size_t number) {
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
  for (const Yaml& document : Yaml::documents(text, file, "script")) {
    scripts.push_back(read_script(document, scripts.size() + 1));
  }
  if (scripts.empty()) refuse("{} has no script; see `tidemark simulate --help` for one", file);
  return scripts;
}

}  // namespace tidemark::jobs
