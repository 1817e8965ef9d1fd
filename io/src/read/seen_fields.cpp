#include "tidemark/io/detail/seen_fields.hpp"

#include <fmt/core.h>

#include <boost/describe/class.hpp>

#include <algorithm>
#include <map>
#include <numeric>

#include "text/text.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

using tidemark::detail::MissingFields;

constexpr Tag seen_fields_tag{"field census"};  // Checkpoints store this name.

struct SavedSeenFields {
  std::map<std::string, bool> was_seen;
  std::optional<std::set<std::string>> sample;  ///< Kept only while a field is unseen.
};
BOOST_DESCRIBE_STRUCT(SavedSeenFields, (), (was_seen, sample))

}  // namespace

SeenFields::SeenFields(const WantedFields& wanted_fields)
    : wanted_fields_(wanted_fields), unseen_(wanted_fields.named.size()) {
  std::iota(unseen_.begin(), unseen_.end(), 0);
}

std::vector<std::size_t> SeenFields::unseen() const {
  const std::scoped_lock lock(mutex_);
  return unseen_;
}

void SeenFields::mark_seen(std::size_t field) {
  const std::scoped_lock lock(mutex_);
  std::erase(unseen_, field);
}

void SeenFields::take_schema(const std::function<bool(const std::string&)>& has,
                             const std::function<std::vector<std::string>()>& names) {
  for (const std::size_t field : unseen()) {
    if (has(wanted_fields_.named[field].name)) mark_seen(field);
  }
  if (!unseen().empty()) add_sample(names());
}

void SeenFields::add_sample(const std::vector<std::string>& names) {
  constexpr std::size_t most_names = 10'000;
  const std::scoped_lock lock(mutex_);
  sampled_ = true;
  if (names_.size() < most_names) names_.insert(names.begin(), names.end());
}

void SeenFields::check() const {
  const std::scoped_lock lock(mutex_);
  if (!sampled_ || unseen_.empty()) return;
  const std::vector<std::string> all(names_.begin(), names_.end());
  std::vector<std::string> unused = all;
  for (const WantedFields::Wanted& wanted : wanted_fields_.named) std::erase(unused, wanted.name);
  std::vector<MissingFields::Field> missing;
  missing.reserve(unseen_.size());
  for (const std::size_t field : unseen_) {
    const std::string& name = wanted_fields_.named[field].name;
    missing.push_back({name,
                       fmt::format("no record has a field {}; {}", in_quotes(name), suggest_name(name, all)),
                       likeness_of(name, unused)});
  }
  throw MissingFields(std::move(missing));
}

std::string SeenFields::save() const {
  const std::scoped_lock lock(mutex_);
  SavedSeenFields saved;
  for (std::size_t field = 0; field < wanted_fields_.named.size(); ++field)
    saved.was_seen[wanted_fields_.named[field].name] = std::ranges::count(unseen_, field) == 0;
  if (sampled_ && !unseen_.empty()) saved.sample = names_;
  return to_saved(seen_fields_tag, saved);
}

void SeenFields::restore(std::string_view saved) {
  const std::optional<SavedSeenFields> earlier = from_saved<SavedSeenFields>(seen_fields_tag, saved);
  if (!earlier) return;
  const std::scoped_lock lock(mutex_);
  for (std::size_t field = 0; field < wanted_fields_.named.size(); ++field) {
    const std::string& name = wanted_fields_.named[field].name;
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

std::string why_missing(const std::string& field, const std::vector<std::string>& names) {
  return fmt::format("the record has no field {}; {}", in_quotes(field), suggest_name(field, names));
}

}  // namespace tidemark::io::detail
