#include "read/census.hpp"

#include <fmt/core.h>

#include <boost/describe/class.hpp>

#include <algorithm>
#include <map>
#include <numeric>

#include "text.hpp"
#include "tidemark/io/detail/likeness.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

using tidemark::detail::MissingFields;

constexpr Tag census_tag{"field census"};

struct SavedCensus {
  std::map<std::string, bool> was_seen;
  std::optional<std::set<std::string>> sample;  ///< Kept only while a field is unseen.
};
BOOST_DESCRIBE_STRUCT(SavedCensus, (), (was_seen, sample))

}  // namespace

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

void FieldCensus::take_schema(const std::function<bool(const std::string&)>& has,
                              const std::function<std::vector<std::string>()>& names) {
  for (const std::size_t field : unseen()) {
    if (has(projection_.named[field].name)) mark_seen(field);
  }
  if (!unseen().empty()) add_sample(names());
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
  const std::vector<std::string> all(names_.begin(), names_.end());
  std::vector<std::string> unused = all;
  for (const Projection::Wanted& wanted : projection_.named) std::erase(unused, wanted.name);
  std::vector<MissingFields::Field> missing;
  missing.reserve(unseen_.size());
  for (const std::size_t field : unseen_) {
    const std::string& name = projection_.named[field].name;
    missing.push_back({name,
                       fmt::format("no record has a field {}; {}", in_quotes(name), suggest_name(name, all)),
                       likeness_of(name, unused)});
  }
  throw MissingFields(std::move(missing));
}

std::string FieldCensus::save() const {
  const std::scoped_lock lock(mutex_);
  SavedCensus saved;
  for (std::size_t field = 0; field < projection_.named.size(); ++field)
    saved.was_seen[projection_.named[field].name] = std::ranges::count(unseen_, field) == 0;
  if (sampled_ && !unseen_.empty()) saved.sample = names_;
  return to_saved(census_tag, saved);
}

void FieldCensus::restore(std::string_view saved) {
  const std::optional<SavedCensus> earlier = from_saved<SavedCensus>(census_tag, saved);
  if (!earlier) return;
  const std::scoped_lock lock(mutex_);
  for (std::size_t field = 0; field < projection_.named.size(); ++field) {
    const std::string& name = projection_.named[field].name;
    const auto known = earlier->was_seen.find(name);
    const bool was_wanted = known != earlier->was_seen.end();
    // The sample alone tells of a field that the earlier job did not want.
    if ((was_wanted && known->second) || (earlier->sample && earlier->sample->contains(name))) {
      std::erase(unseen_, field);
    } else if (was_wanted && earlier->sample) {
      sampled_ = true;
      names_ = *earlier->sample;
    }
  }
}

std::string lack_of(const std::string& field, const std::vector<std::string>& names) {
  return fmt::format("the record has no field {}; {}", in_quotes(field), suggest_name(field, names));
}

}  // namespace tidemark::io::detail
