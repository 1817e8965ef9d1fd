#include "tidemark/jobs/job_file.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "errors/refuse.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/jobs/yaml.hpp"

// A job file before its keys are understood: loading it, applying `--set`, and filling in variables.

namespace tidemark::jobs {
namespace {

using Kind = YamlNode::Kind;

/// A setting has no place in the file.
void forget_marks(YamlNode& node) {
  node.mark = node.key_mark = {};
  for (YamlNode& child : node.children) forget_marks(child);
}

/// The value of a setting is a list or a mapping if it is one in YAML's brackets. All else is text, as the
/// value of a flag is.
YamlNode value_of_setting(const std::string& text) {
  YamlNode plain{.kind = Kind::text, .text = text};
  if (!text.starts_with('[') && !text.starts_with('{')) return plain;
  try {
    std::vector<YamlNode> documents = parse_yaml(text);
    if (documents.size() != 1) return plain;
    forget_marks(documents[0]);
    return std::move(documents[0]);
  } catch (const InvalidYaml&) {
    return plain;
  }
}

void set(YamlNode& parent, std::string_view keys, const std::string& text) {
  const std::size_t dot = keys.find('.');
  const std::string key(keys.substr(0, dot));
  if (parent.kind == Kind::empty) parent.kind = Kind::mapping;
  if (parent.kind != Kind::mapping) refuse("--set: {} has no keys, so set all of it", parent.key);
  auto child = std::ranges::find(parent.children, key, &YamlNode::key);
  if (child == parent.children.end()) {
    if (text.empty()) {
      std::vector<std::string> names(parent.children.size());
      std::ranges::transform(parent.children, names.begin(), &YamlNode::key);
      refuse("--set: there is no key \"{}\" to remove{}; {}", key,
             dot == std::string_view::npos ? "" : " anything from", suggest_name(key, names));
    }
    child = parent.children.insert(child, {.key = key, .is_implied = true});
  }
  if (dot != std::string_view::npos) return set(*child, keys.substr(dot + 1), text);
  if (text.empty()) {
    parent.children.erase(child);
  } else {
    *child = value_of_setting(text);
    child->key = key;
  }
}

}  // namespace

YamlNode load_document(const std::string& path) {
  if (std::filesystem::is_directory(path)) refuse("{} is a directory; name a job file", path);
  std::ifstream file(path);
  if (!file) refuse("cannot read {}: {}", path, std::generic_category().message(errno));
  try {
    std::vector<YamlNode> documents = parse_yaml({std::istreambuf_iterator<char>(file), {}});
    if (documents.size() > 1 && documents[1].kind != Kind::empty)
      refuse("{}:{}:1: a file holds one job; remove the ---, or move the rest", path, documents[1].mark.line);
    if (documents.empty() || documents[0].kind == Kind::empty) return {.mark = {1, 1}};
    return std::move(documents[0]);
  } catch (const InvalidYaml& error) {
    const std::string_view reason = error.what();
    // After a colon, the parser may quote the text, which may be secret.
    refuse(
        "{}:{}:{}: this is not YAML ({}); check the indentation, and quote a value with any of , : # * {{ [",
        path, error.mark.line, error.mark.column, reason.substr(0, reason.find(':')));
  }
}

void apply_setting(YamlNode& document, std::string_view setting) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string_view::npos) refuse("--set: expected KEY=VALUE, as in sinks.table.output=-");
  set(document, setting.substr(0, equals), std::string(setting.substr(equals + 1)));
}

std::string with_variables(std::string_view text, const Environment& environment) {
  static const RE2 variable(R"(\$\{([A-Za-z_]\w*)(:-[^}]*)?\})");
  std::string result;
  for (std::size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    if (start > 0 && text[start - 1] == '$') {
      (result += text.substr(0, start)) += '{';
      text.remove_prefix(start + 2);
      continue;
    }
    re2::StringPiece rest = text.substr(start);
    std::string name;
    std::string fallback;
    if (!RE2::Consume(&rest, variable, &name, &fallback))
      refuse(
          "write a variable as ${{NAME}} or ${{NAME:-default}}, and $${{ for the two characters themselves");
    const std::optional<std::string> value = environment(name);
    if (!value && fallback.empty())
      refuse("the variable {0} is not set; set it, or give a default as in ${{{0}:-default}}", name);
    result += text.substr(0, start);
    result += value && (fallback.empty() || !value->empty()) ? *value : fallback.substr(2);
    text = {rest.data(), rest.size()};
  }
  return result += text;
}

}  // namespace tidemark::jobs
