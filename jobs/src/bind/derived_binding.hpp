#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bind/binding.hpp"
#include "bind/relation.hpp"

namespace tidemark::jobs {

/// A binding that takes the fields that are asked for out of other steps' rows.
class DerivedBinding : public Binding {
 public:
  [[nodiscard]] const RowProperties& properties() const final { return properties_; }
  std::size_t fetch(const std::string& name, Sharing sharing) final;
  [[nodiscard]] Type type_at(std::size_t position) const final;
  std::size_t spare() final { return width_++; }

 protected:
  explicit DerivedBinding(RowProperties properties) : properties_(std::move(properties)) {}

  /// Prepares to read one more field, and gives its type. Throws `InvalidPipeline`.
  virtual Type request(const std::string& name) = 0;

  /// The step `name`. `readers` take the requested fields from a row of `input`, in order.
  [[nodiscard]] plan::Project load_fields(plan::Id input, const std::vector<Expression>& readers,
                                          std::string name) const;

 private:
  struct Fetched {
    std::string name;
    Type type;
    std::size_t position;
    Sharing sharing;
  };

  RowProperties properties_;
  std::vector<Fetched> fetched_;
  std::size_t width_ = 0;
};

/// The rows of one relation, or the union of several. These must outlive it. A union that is to be windowed
/// anew, with `firing`, may be of rows in different windows.
[[nodiscard]] std::unique_ptr<Binding> union_of(std::vector<const Relation*> inputs, std::string name,
                                                std::optional<Firing> firing = std::nullopt);

}  // namespace tidemark::jobs
