#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace tidemark::jobs {

/// As `YAML::LoadAll`, which at a stray comma makes empty documents until memory runs out. This throws a
/// `YAML::Exception` there.
[[nodiscard]] std::vector<YAML::Node> yaml_documents(const std::string& text);

}  // namespace tidemark::jobs
