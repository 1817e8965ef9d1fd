#pragma once

#include <yaml-cpp/yaml.h>

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tidemark/error.hpp"
#include "tidemark/source.hpp"

namespace tidemark::jobs {

/// A node of a YAML document that knows its place. Asking it for a shape that it does not have throws
/// `InvalidPipeline` with the file, the line and the node's name.
class Yaml {
 public:
  /// The documents of `text` that are not empty. `name` is what messages call one.
  [[nodiscard]] static std::vector<Yaml> documents(const std::string& text, const std::string& file,
                                                   const std::string& name);

  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<Yaml> items() const;

  /// Requires a mapping whose keys are distinct and among `known`.
  void check_keys(const std::vector<std::string>& known) const;

  /// These two require that `check_keys` has passed.
  [[nodiscard]] std::optional<Yaml> find(std::string_view key) const;
  [[nodiscard]] Yaml require(std::string_view key, std::string_view example) const;

  /// What `parse` makes of the node's text. An `InvalidPipeline` from it gets the node's place.
  template <class Parse>
  std::invoke_result_t<Parse, std::string_view> as(const Parse& parse) const {
    const std::string scalar = text();
    try {
      return parse(scalar);
    } catch (const InvalidPipeline& error) {
      fail(error.what());
    }
  }

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  Yaml(const YAML::Node& node, std::string name, Place place);

  YAML::Node node_;
  std::string name_;
  Place place_;
};

}  // namespace tidemark::jobs
