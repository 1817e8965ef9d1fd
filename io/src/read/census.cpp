#include "read/census.hpp"

#include <fmt/core.h>

#include <numeric>

#include "text.hpp"
#include "tidemark/io/names.hpp"

namespace tidemark::io::detail {

FieldCensus::FieldCensus(const Projection& projection)
    : projection_(projection), unseen_(projection.named.size()) {
  std::iota(unseen_.begin(), unseen_.end(), 0);
}

std::vector<std::size_t> FieldCensus::unseen() const {
  const std::scoped_lock lock(mutex_);
  return unseen_;
}

void FieldCensus::mark_seen(std::size_t field) {
  const std::scoped_lock lock(mutex_);
  std::erase(unseen_, field);
}

void FieldCensus::add_sample(const std::vector<std::string>& names) {
  constexpr std::size_t most_names = 10'000;
  const std::scoped_lock lock(mutex_);
  sampled_ = true;
  if (names_.size() < most_names) names_.insert(names.begin(), names.end());
}

void FieldCensus::check() const {
  const std::scoped_lock lock(mutex_);
  if (!sampled_ || unseen_.empty()) return;
  const std::string& name = projection_.named[unseen_.front()].name;
  throw InvalidPipeline(
      fmt::format("no record has a field {}; {}", in_quotes(name),
                  suggest_name(name, std::vector<std::string>(names_.begin(), names_.end()))));
}

}  // namespace tidemark::io::detail
