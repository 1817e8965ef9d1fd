#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/detail/wanted_fields.hpp"

namespace tidemark::io::detail {

/// Which of the wanted fields some record has had. JSON has no header, so a misspelt field shows only as one
/// that no record has. Safe on several threads.
class SeenFields {
 public:
  explicit SeenFields(const WantedFields& wanted_fields);

  /// The wanted fields that no record has had yet, as indexes into `WantedFields::named`.
  [[nodiscard]] std::vector<std::size_t> unseen() const;
  void mark_seen(std::size_t field);

  /// For an input whose schema tells which fields it `has`, and what `names` there are.
  void take_schema(const std::function<bool(const std::string&)>& has,
                   const std::function<std::vector<std::string>()>& names);

  /// Adds a record's names to those that can be suggested.
  void add_sample(const std::vector<std::string>& names);

  /// Throws `InvalidPipeline` if there was a sample, and a field is still unseen.
  void check() const;

  /// Fields are known by name, so the job that restores may want others.
  [[nodiscard]] std::string save() const;
  void restore(std::string_view saved);

 private:
  const WantedFields& wanted_fields_;
  mutable std::mutex mutex_;
  std::vector<std::size_t> unseen_;
  std::set<std::string> names_;
  bool sampled_ = false;
};

/// Why a record that has only these names is bad without a required field.
[[nodiscard]] std::string why_missing(const std::string& field, const std::vector<std::string>& names);

}  // namespace tidemark::io::detail
