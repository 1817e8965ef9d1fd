#include "follow/candidates.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

namespace tidemark::sources::follow {

using io::detail::state_of;

namespace {

std::unique_ptr<FileContent> open_or_throw(const std::string& path) {
  std::optional<HeldFile> file = HeldFile::open(path);
  return file ? std::make_unique<FileContent>(std::move(*file)) : nullptr;
}

}  // namespace

std::unique_ptr<FileContent> open_content(const std::string& path) {
  if (!state_of(path).value_or(FileState{}).is_regular) return nullptr;
  return eaccess(path.c_str(), R_OK) != 0 && errno == EACCES ? nullptr : open_or_throw(path);
}

Candidate::Candidate(FileSnapshot seen, FollowedLog* followed_as, const RotationScheme& scheme)
    : snapshot(std::move(seen)),
      state(snapshot.state.value_or(FileState{})),
      log(followed_as),
      rotated_from(scheme.source_of(path())) {}

FileContent* Candidate::content() {
  if (!content_) content_ = log != nullptr ? open_or_throw(path()) : open_content(path());
  return content_.get();
}

std::unique_ptr<FileContent> Candidate::take_content() { return std::move(content_); }

void Candidate::rest() {
  if (content_) content_->file().rest();
}

const std::string& Candidate::sample() {
  const std::string& sample =
      sample_ ? *sample_ : sample_.emplace(content() != nullptr ? content_->sample() : "");
  rest();
  return sample;
}

const Signature& Candidate::signature() {
  if (!signature_) signature_ = Signature::of(sample());
  return *signature_;
}

bool Candidate::is_still_valid() {
  const std::optional<FileState> now = state_of(path());
  if (!now || now->id != state.id || now->size < state.size) return false;
  if (content_ && (content_->file().id() != state.id || content_->is_disturbed())) return false;
  if (log == nullptr || (now == state && !snapshot.is_uncertain)) return true;
  // The file may have been truncated, and have grown again.
  const bool has_kept_its_start = !is_unchanged && content_ && content_->sample().starts_with(sample());
  rest();
  return has_kept_its_start;
}

Candidates::Candidates(LogGroup& group, Context& context) : group_(group), context_(context) {
  for (FollowedLog& log : group.logs) {
    Place& place = places_[&log] = {FileSnapshot::of(log.path)};
    if (!place.path.state) place.directory = FileSnapshot::of(directory_of(log.path) + '.');
    Candidate* const candidate = add(place.path, &log);
    if (candidate == nullptr || candidate->log != &log) continue;
    candidate->is_unchanged = log.scanned && !log.scanned->is_uncertain && !place.path.is_uncertain &&
                              log.scanned->state == place.path.state;
    // Before the listing, so that `are_still_valid` notices any copying and truncating that the listing may
    // have missed.
    if (!candidate->is_unchanged) static_cast<void>(candidate->sample());
  }
  rotated_paths_ = group.scheme.list(context.directories);
  for (const std::string& path : rotated_paths_) {
    FileSnapshot snapshot = FileSnapshot::of(path);
    std::error_code ignored;
    has_missed_one_ = has_missed_one_ || (!snapshot.state && !std::filesystem::is_symlink(path, ignored));
    add(std::move(snapshot), nullptr);
  }
}

Candidate* Candidates::add(const std::string& path) { return add(FileSnapshot::of(path), nullptr); }

Candidate* Candidates::add(FileSnapshot snapshot, FollowedLog* log) {
  if (!snapshot.state || !snapshot.state->is_regular) return nullptr;
  Candidate*& candidate = by_id_[snapshot.state->id];
  if (candidate == nullptr) candidate = &all_.emplace_back(std::move(snapshot), log, group_.scheme);
  return candidate;
}

Candidate* Candidates::with_id(const FileId& id) {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

bool Candidates::are_still_valid() {
  const auto is_still_missing = [](const auto& each) {
    return each.second.path.state || !state_of(each.second.path.path);
  };
  return !has_missed_one_ && group_.scheme.list(context_.directories) == rotated_paths_ &&
         std::ranges::all_of(all_, &Candidate::is_still_valid) &&
         std::ranges::all_of(places_, is_still_missing);
}

}  // namespace tidemark::sources::follow
