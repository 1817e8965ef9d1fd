#include "exec/field_watch.hpp"

namespace tidemark::jobs {

void FieldWatch::check(std::uint64_t records) {
  // A source names one field at a time, so a rare one may hide a misspelt one at first.
  if (records != 1 && records != 100 && records != last_check) return;
  const std::scoped_lock lock(mutex_);
  try {
    source_.finish();
  } catch (const InvalidPipeline& missing) {
    if (std::exchange(reported_, missing.what()) != missing.what()) notify_("WARNING: so far " + reported_);
  }
}

}  // namespace tidemark::jobs
