#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "errors/refuse.hpp"
#include "spec/sections.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/jobs/diagnostics.hpp"
#include "tidemark/jobs/job_file.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::jobs {
namespace {

using Kind = YamlNode::Kind;

template <class Spec>
bool has_key(std::string_view key) {
  Spec spec;
  return std::ranges::count(keys_of(spec), key, &Option::name) > 0;
}

/// Where a key belongs, for the message about one that is right but in the wrong place.
std::optional<std::string_view> home_of(std::string_view key) {
  if (has_key<SourceSpec>(key)) return "in a source";
  if (has_key<StepSpec>(key) || key == "join" || key == "lookup") return "in a step";
  if (has_key<SinkSpec>(key)) return "in a sink";
  if (has_key<JobSpec>(key)) return "under run";
  return std::nullopt;
}

/// Settings may add a source, a step or a sink, but then they say what it reads.
bool is_misspelt(const YamlNode& part) {
  return part.is_implied && std::ranges::none_of(part.children, [](const YamlNode& entry) {
           return entry.key == "input" || entry.key == "from" || entry.key == "join";
         });
}

/// Fills in a job from its document. Each `key` here is the whole path to a node.
class JobReader {
 public:
  JobReader(JobSpec& job, JobFile& file, const Environment& environment)
      : job_(job), file_(file), environment_(environment) {}

  void read(const YamlNode& document) {
    read_keys(
        document, "", {},
        {{"sources",
          [&](const YamlNode& node, const std::string& key) { read_parts(node, key, job_.sources); }},
         {"steps", [&](const YamlNode& node, const std::string& key) { read_parts(node, key, job_.steps); }},
         {"sinks", [&](const YamlNode& node, const std::string& key) { read_parts(node, key, job_.sinks); }},
         {"run",
          [&](const YamlNode& node, const std::string& key) { read_keys(node, key, keys_of(job_)); }}});
    const bool was_understood = file_.mistakes.empty();
    if (was_understood && job_.sources.empty())
      add(document.mark, "", "the job reads nothing; add sources: {NAME: {input: FILE}}");
    if (was_understood && job_.sinks.empty())
      add(document.mark, "", "the job writes nothing; add sinks: {NAME: {from: STEP}}");
    std::erase_if(job_.steps, [&](const StepSpec& step) {
      const std::string key = "steps." + step.name;
      const bool is_taken = std::ranges::count(job_.sources, step.name, &SourceSpec::name) > 0;
      if (is_taken) add(file_.marks[key], key, "a source has this name too; rename one");
      return is_taken;
    });
  }

 private:
  using Read = std::function<void(const YamlNode&, const std::string& key)>;

  /// A key whose value has keys of its own.
  struct Section {
    std::string_view name;
    Read read;
  };

  void add(Mark mark, const std::string& key, std::string message) {
    file_.mistakes.push_back({mark, without_indexes(key), std::move(message)});
  }

  void for_each_entry(const YamlNode& node, const std::string& key, const Read& read) {
    if (node.kind == Kind::empty) return;
    if (node.kind != Kind::mapping)
      return add(node.mark, key, "expected keys with values, as in {KEY: VALUE}");
    std::set<std::string_view> seen;
    for (const YamlNode& entry : node.children) {
      const std::string inner = key.empty() ? entry.key : key + '.' + entry.key;
      if (seen.insert(entry.key).second) {
        file_.marks[inner] = entry.key_mark;
        read(entry, inner);
      } else {
        add(entry.key_mark, inner, "it is given twice; remove one");
      }
    }
  }

  template <class Spec>
  void read_parts(const YamlNode& node, const std::string& key, std::vector<Spec>& parts) {
    for_each_entry(node, key, [&](const YamlNode& entry, const std::string& inner) {
      if (!RE2::FullMatch(entry.key, part_name_pattern))
        add(entry.key_mark, inner, "a name cannot be empty, or have a dot, a bracket or =; choose another");
      if (is_misspelt(entry)) {
        refuse_part(entry, node, inner);
        return;
      }
      Spec& part = parts.emplace_back(Spec{.name = entry.key});
      read_keys(entry, inner, keys_of(part), sections_of(part));
    });
  }

  void refuse_part(const YamlNode& entry, const YamlNode& section, const std::string& key) {
    std::vector<std::string> names;
    for (const YamlNode& other : section.children) {
      if (!is_misspelt(other)) names.push_back(other.key);
    }
    add(entry.key_mark, key,
        fmt::format("the job has no such part, and a new one needs its {}; {}",
                    section.key == "sources" ? "input" : "from", suggest_name(entry.key, names)));
  }

  static std::vector<Section> sections_of(const auto& /*source_or_sink*/) { return {}; }

  std::vector<Section> sections_of(StepSpec& step) {
    const auto read_join = [this, &step](const YamlNode& node, const std::string& key) {
      read_keys(node, key, options(step.join.emplace()));
    };
    const auto read_lookups = [this, &step](const YamlNode& node, const std::string& key) {
      for (const YamlNode& lookup :
           node.kind == Kind::list ? std::span(node.children) : std::span(&node, 1)) {
        const std::string inner = fmt::format("{}[{}]", key, step.lookups.size());
        file_.marks[inner] = lookup.mark;
        read_keys(lookup, inner, options(step.lookups.emplace_back()));
      }
    };
    return {{"join", read_join}, {"lookup", read_lookups}};
  }

  void read_keys(const YamlNode& node, const std::string& key, const Options& options,
                 const std::vector<Section>& sections = {}) {
    std::vector<std::string> names;
    for (const Option& option : options) names.emplace_back(option.name);
    for (const Section& section : sections) names.emplace_back(section.name);
    for_each_entry(node, key, [&](const YamlNode& entry, const std::string& inner) {
      const std::size_t index = std::ranges::find(names, entry.key) - names.begin();
      if (index < options.size()) return read_option(entry, inner, options[index]);
      if (index < names.size()) return sections[index - options.size()].read(entry, inner);
      refuse_key(entry, key, names);
    });
  }

  void refuse_key(const YamlNode& entry, const std::string& key, const std::vector<std::string>& names) {
    static const RE2 word("[A-Za-z_-]+");
    // It may be the rest of a value, and that may be secret.
    if (entry.kind == Kind::empty && !RE2::FullMatch(entry.key, word))
      return add(entry.key_mark, key, "this is no key; inside {braces}, quote a value that has a comma");
    const auto home = home_of(entry.key);
    add(entry.key_mark, key,
        fmt::format("there is no key \"{}\" here; {}", entry.key,
                    home ? fmt::format("it belongs {}", *home) : suggest_name(entry.key, names)));
  }

  void read_option(const YamlNode& node, const std::string& key, const Option& option) {
    if (!option.repeatable) {
      if (set(node, key, option)) file_.marks[key] = node.mark;
      return;
    }
    std::size_t count = 0;
    const auto append = [&](const YamlNode& value, const std::string& prefix) {
      if (set(value, key, option, prefix)) file_.marks[fmt::format("{}[{}]", key, count++)] = value.mark;
    };
    for (const YamlNode& item : node.kind == Kind::list ? std::span(node.children) : std::span(&node, 1)) {
      if (item.kind == Kind::mapping && takes_names(option)) {
        for (const YamlNode& entry : item.children) append(entry, entry.key + '=');
      } else {
        append(item, "");
      }
    }
  }

  bool set(const YamlNode& node, const std::string& key, const Option& option,
           const std::string& prefix = {}) {
    try {
      if (node.kind == Kind::empty)
        refuse("give it a value{}",
               prefix.empty() ? "" : "; inside {braces}, quote a value that has a comma");
      if (node.kind != Kind::text)
        refuse("expected {}, not a list or a mapping", option.value.empty() ? "true or false" : option.value);
      const std::string text = node.is_from_file() ? with_variables(node.text, environment_) : node.text;
      const bool is_on =
          !option.value.empty() || parse_choice<bool>(text, {{"true", true}, {"false", false}});
      if (is_on) option.set(prefix + text);
      return true;
    } catch (const InvalidPipeline& error) {
      add(node.mark, key, in_terms_of(job_.file, error.what()));
      return false;
    }
  }

  JobSpec& job_;
  JobFile& file_;
  const Environment& environment_;
};

}  // namespace

JobSpec read_job(const std::string& path, const std::vector<std::string>& settings,
                 const Environment& environment) {
  YamlNode document = load_document(path);
  for (const std::string& setting : settings) apply_setting(document, setting);
  return read_job(document, {.path = path}, environment);
}

JobSpec read_job(const YamlNode& document, JobFile file, const Environment& environment) {
  JobSpec job;
  JobReader(job, job.file.emplace(std::move(file)), environment).read(document);
  return job;
}

}  // namespace tidemark::jobs
