#include "exec/missing_field_check.hpp"

namespace tidemark::jobs {

void MissingFieldCheck::check(std::uint64_t records) {
  constexpr std::uint64_t middle_check = records_to_doubt(Likeness::part);
  if (records == 1) deadline_ = clock_.steady_time() + patience;
  if (records > middle_check && clock_.steady_time() >= deadline_.load()) records_ = records = last_check;
  if (records != records_to_doubt(Likeness::misspelling) && records != middle_check && records != last_check)
    return;
  const std::scoped_lock lock(mutex_);
  try {
    source_.finish();
  } catch (const tidemark::detail::MissingFields& missing) {
    for (const auto& [field, warning] : missing.warnings_after(records)) {
      if (reported_.insert(field).second) notify_(warning);
    }
  } catch (const InvalidPipeline& other) {
    if (reported_.insert(other.what()).second) notify_(std::string("WARNING: so far ") + other.what());
  }
}

}  // namespace tidemark::jobs
