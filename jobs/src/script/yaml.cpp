#include "script/yaml.hpp"

#include <algorithm>
#include <set>

#include "refuse.hpp"
#include "spec/yaml_documents.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::jobs {
namespace {

Place line_of(const YAML::Mark& mark, const std::string& file) { return {file, "line", mark.line + 1}; }

}  // namespace

Yaml::Yaml(const YAML::Node& node, std::string name, Place place)
    : node_(node), name_(std::move(name)), place_(std::move(place)) {}

std::vector<Yaml> Yaml::documents(const std::string& text, const std::string& file, const std::string& name) {
  try {
    std::vector<Yaml> documents;
    for (const YAML::Node& node : yaml_documents(text)) {
      if (!node.IsNull()) documents.push_back({node, name, line_of(node.Mark(), file)});
    }
    return documents;
  } catch (const YAML::Exception& error) {
    refuse("{}: this is not YAML ({}); check brackets, quotes and indentation",
           to_string(line_of(error.mark, file)), error.msg);
  }
}

bool Yaml::is_null() const { return node_.IsNull(); }

std::string Yaml::text() const {
  if (!node_.IsScalar()) fail(is_null() ? "give it a value" : "expected one value, not a list or a mapping");
  return node_.Scalar();
}

std::vector<Yaml> Yaml::items() const {
  if (!node_.IsSequence()) fail("expected a list, in [brackets] or with a dash before each item");
  std::vector<Yaml> items;
  for (const YAML::Node& item : node_) items.push_back({item, name_, line_of(item.Mark(), place_.split)});
  return items;
}

void Yaml::check_keys(const std::vector<std::string>& known) const {
  if (!node_.IsMap()) fail(fmt::format("expected keys and values, as in {{{}: …}}", known.front()));
  std::set<std::string> seen;
  for (const auto& entry : node_) {
    const Yaml key(entry.first, name_, line_of(entry.first.Mark(), place_.split));
    const std::string name = key.text();
    if (std::ranges::find(known, name) == known.end()) {
      key.fail(fmt::format("there is no key `{}`; {}", name, suggest_name(name, known)));
    }
    if (!seen.insert(name).second) key.fail(fmt::format("`{}` is given twice; remove one", name));
  }
}

std::optional<Yaml> Yaml::find(std::string_view key) const {
  for (const auto& entry : node_) {
    if (entry.first.Scalar() != key) continue;
    return Yaml(entry.second, std::string(key), line_of(entry.first.Mark(), place_.split));
  }
  return std::nullopt;
}

Yaml Yaml::require(std::string_view key, std::string_view example) const {
  std::optional<Yaml> found = find(key);
  if (!found) fail(fmt::format("`{}` is missing; add it, as in {}: {}", key, key, example));
  return *std::move(found);
}

void Yaml::fail(std::string_view problem) const { refuse("{}: {}: {}", to_string(place_), name_, problem); }

}  // namespace tidemark::jobs
