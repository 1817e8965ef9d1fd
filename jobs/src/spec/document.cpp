#include "spec/document.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "refuse.hpp"
#include "spec/yaml_documents.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::jobs {
namespace {

using Kind = Node::Kind;

class Converter {
 public:
  explicit Converter(bool has_marks) : has_marks_(has_marks) {}

  Node convert(const YAML::Node& from, int depth = 0) {
    // An alias can stand for its own ancestor, or for ever more copies.
    if (depth > deepest || ++count_ > most)
      throw YAML::Exception(from.Mark(), "it nests or repeats too much");
    Node node{.mark = mark_of(from)};
    if (from.IsScalar()) {
      node.kind = Kind::text;
      node.text = from.Scalar();
    } else if (from.IsSequence()) {
      node.kind = Kind::list;
      for (const YAML::Node& item : from) node.children.push_back(convert(item, depth + 1));
    } else if (from.IsMap()) {
      node.kind = Kind::mapping;
      add_entries(node, from, depth + 1);
    }
    return node;
  }

 private:
  static constexpr int deepest = 32;
  static constexpr int most = 100'000;

  [[nodiscard]] Mark mark_of(const YAML::Node& node) const {
    return has_marks_ ? Mark{node.Mark().line + 1, node.Mark().column + 1} : Mark{};
  }

  void add_entries(Node& mapping, const YAML::Node& from, int depth) {
    std::vector<Node> merged;
    for (const auto& entry : from) {
      Node value = convert(entry.second, depth);
      value.key = entry.first.Scalar();
      value.key_mark = mark_of(entry.first);
      if (value.kind == Kind::empty) value.mark = value.key_mark;
      if (value.key != "<<") {
        mapping.children.push_back(std::move(value));
      } else if (value.kind == Kind::list) {
        std::ranges::move(value.children, std::back_inserter(merged));
      } else {
        merged.push_back(std::move(value));
      }
    }
    for (Node& other : merged) {
      if (other.kind != Kind::mapping) throw YAML::Exception(from.Mark(), "<< takes mappings");
      for (Node& value : other.children) {
        if (std::ranges::count(mapping.children, value.key, &Node::key) == 0)
          mapping.children.push_back(std::move(value));
      }
    }
  }

  bool has_marks_;
  int count_ = 0;
};

/// A list or a mapping if it is one in YAML's brackets. All else is text, as the value of a flag is.
Node value_of_setting(const std::string& text) {
  Node plain{.kind = Kind::text, .text = text};
  if (!text.starts_with('[') && !text.starts_with('{')) return plain;
  try {
    const std::vector<YAML::Node> documents = yaml_documents(text);
    return documents.size() == 1 ? Converter(false).convert(documents[0]) : plain;
  } catch (const YAML::Exception&) {
    return plain;
  }
}

void set(Node& parent, std::string_view keys, const std::string& text) {
  const std::size_t dot = keys.find('.');
  const std::string key(keys.substr(0, dot));
  if (parent.kind == Kind::empty) parent.kind = Kind::mapping;
  if (parent.kind != Kind::mapping) refuse("--set: {} has no keys, so set all of it", parent.key);
  auto child = std::ranges::find(parent.children, key, &Node::key);
  if (child == parent.children.end()) {
    if (text.empty()) {
      std::vector<std::string> names(parent.children.size());
      std::ranges::transform(parent.children, names.begin(), &Node::key);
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

Node load_document(const std::string& path) {
  if (std::filesystem::is_directory(path)) refuse("{} is a directory; name a job file", path);
  std::ifstream file(path);
  if (!file) refuse("cannot read {}: {}", path, std::generic_category().message(errno));
  try {
    std::vector<YAML::Node> documents = yaml_documents({std::istreambuf_iterator<char>(file), {}});
    if (documents.size() > 1 && !documents[1].IsNull())
      refuse("{}:{}:1: a file holds one job; remove the ---, or move the rest", path,
             documents[1].Mark().line + 1);
    return documents.empty() || documents[0].IsNull() ? Node{.mark = {1, 1}}
                                                      : Converter(true).convert(documents[0]);
  } catch (const YAML::Exception& error) {
    // After a colon, the parser may quote the text, which may be secret.
    refuse(
        "{}:{}:{}: this is not YAML ({}); check the indentation, and quote a value with any of , : # * {{ [",
        path, error.mark.line + 1, error.mark.column + 1, error.msg.substr(0, error.msg.find(':')));
  }
}

void apply_setting(Node& document, std::string_view setting) {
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
