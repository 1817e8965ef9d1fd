#include "tidemark/jobs/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <iterator>
#include <sstream>
#include <utility>

namespace tidemark::jobs {
namespace {

/// Throws unless each document starts further on than the last. At a stray comma, `YAML::LoadAll` would make
/// empty documents until memory runs out.
class AdvanceCheck final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(start_, mark.pos) == mark.pos) throw YAML::Exception(mark, "stray punctuation");
  }

  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {
  }
  void OnMapEnd() override {}

 private:
  int start_ = -1;
};

using Kind = YamlNode::Kind;

Mark mark_of(const YAML::Mark& mark) { return {mark.line + 1, mark.column + 1}; }

/// Copies yaml-cpp's documents, in which an alias shares the node that it names. All the documents of a text
/// share one limit on their nodes, or many small ones could fill the memory.
class Converter {
 public:
  explicit Converter(std::size_t text_size) : most_nodes_(std::max<std::size_t>(100'000, text_size)) {}

  YamlNode convert(const YAML::Node& from, int depth = 0) {
    // An alias can stand for its own ancestor, or for ever more copies.
    ++count_;
    if (depth > deepest || count_ > most_nodes_)
      throw YAML::Exception(from.Mark(), "it nests or repeats too much");
    YamlNode node{.mark = mark_of(from.Mark())};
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

  void add_entries(YamlNode& mapping, const YAML::Node& from, int depth) {
    std::vector<YamlNode> merged;
    for (const auto& entry : from) {
      YamlNode value = convert(entry.second, depth);
      value.key = entry.first.Scalar();
      value.key_mark = mark_of(entry.first.Mark());
      if (value.kind == Kind::empty) value.mark = value.key_mark;
      if (value.key != "<<") {
        mapping.children.push_back(std::move(value));
      } else if (value.kind == Kind::list) {
        std::ranges::move(value.children, std::back_inserter(merged));
      } else {
        merged.push_back(std::move(value));
      }
    }
    for (YamlNode& other : merged) {
      if (other.kind != Kind::mapping) throw YAML::Exception(from.Mark(), "<< takes mappings");
      for (YamlNode& value : other.children) {
        if (std::ranges::count(mapping.children, value.key, &YamlNode::key) == 0)
          mapping.children.push_back(std::move(value));
      }
    }
  }

  std::size_t most_nodes_;
  std::size_t count_ = 0;
};

}  // namespace

std::vector<YamlNode> parse_yaml(const std::string& text) try {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (AdvanceCheck check; parser.HandleNextDocument(check);) continue;

  std::vector<YamlNode> documents;
  Converter converter(text.size());
  for (const YAML::Node& document : YAML::LoadAll(text)) documents.push_back(converter.convert(document));
  return documents;
} catch (const YAML::Exception& error) {
  throw InvalidYaml(mark_of(error.mark), error.msg);
}

}  // namespace tidemark::jobs
