#include "commit/pending_output.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <utility>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::sinks {

using io::detail::directory_of;
using io::detail::from_saved;
using io::detail::sync_directory;
using io::detail::system_message;
using io::detail::Tag;
using io::detail::to_saved;

namespace {

constexpr Tag spool_tag{"spooled output"};
constexpr std::uint64_t most_behind_a_commit = std::uint64_t{64} << 20U;

/// Durably, as no run may follow that would remove it again.
void remove_kept(const std::optional<fs::path>& kept) {
  if (kept && unlink(kept->c_str()) == 0) sync_directory(directory_of(*kept), *kept);
}

}  // namespace

PendingOutput::Taken::Taken(PendingOutput& pending, const Checkpoint& checkpoint)
    : pending_(pending),
      checkpoint_(checkpoint.number),
      spool_(std::exchange(pending.spool_, std::make_unique<Spool>(pending.directory_))) {
  pending_.set_taken(true);
}

std::string PendingOutput::Taken::store(std::string head) {
  kept_ = spool_->keep(checkpoint_);
  if (kept_) return to_saved(spool_tag, kept_->filename().native()) + head;
  head.append(spool_->in_memory());
  return head;
}

void PendingOutput::Taken::discard() const { remove_kept(kept_); }

PendingOutput::PendingOutput(const Recovery& recovery)
    : directory_(recovery.directory), spool_(std::make_unique<Spool>(directory_)) {}

void PendingOutput::add(std::string_view bytes) {
  if (spool_->size() >= most_behind_a_commit) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !is_taken_; });
  }
  spool_->append(bytes);
}

void PendingOutput::set_taken(bool is_taken) {
  const std::scoped_lock lock(mutex_);
  is_taken_ = is_taken;
  changed_.notify_one();
}

StoredOutput::StoredOutput(const Recovery& recovery) {
  if (!recovery.prepared) return;
  record_ = *recovery.prepared;
  const std::optional<std::string> name = from_saved<std::string>(spool_tag, record_);
  if (!name) return;
  record_.remove_prefix(to_saved(spool_tag, *name).size());
  kept_ = fs::path(recovery.directory) / *name;
}

SpoolReader StoredOutput::read(std::uint64_t size) {
  if (!kept_) return SpoolReader(record_.substr(record_.size() - size));
  const int number = open(kept_->c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0 && errno != ENOENT) {
    throw Error(fmt::format("cannot read {}: {}; run the job as the user that it last ran as",
                            kept_->native(), system_message(errno)));
  }
  file_ = Descriptor(number);
  return {file_, *kept_, size};
}

void StoredOutput::discard() const { remove_kept(kept_); }

}  // namespace tidemark::sinks
