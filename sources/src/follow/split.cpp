#include "follow/split.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "follow/rescan.hpp"

namespace tidemark::sources::follow {

using io::detail::PolledBlock;
using io::detail::state_of;

namespace {

/// So many of the latest generations stay open, and are asked for more before each block.
constexpr std::size_t recent_generations = 3;
constexpr int most_rescans_in_a_poll = 8;

class LogSplit final : public BlockSplit {
 public:
  LogSplit(LogGroup& group, FollowedLog& log, Context& context)
      : group_(group), log_(log), context_(context) {}

  ~LogSplit() override {
    context_.watcher.forget(this);
    const std::scoped_lock lock(group_.mutex);
    log_.wake = nullptr;
  }

  std::string name() const override { return log_.path; }

  PolledBlock poll(const PollRequest& request) override {
    const std::scoped_lock lock(group_.mutex);
    log_.wake = request.wake;
    for (int attempt = 0; attempt < most_rescans_in_a_poll; ++attempt) {
      // Taken before reading, so that no change can fall between the two.
      const std::optional<FileState> named = state_of(log_.path);
      if (needs_rescan(named) && !rescan(group_, context_, log_)) break;
      for (const bool of_the_rest : {false, true}) {
        if (auto block = read(request.max_records, of_the_rest)) return {std::move(block)};
      }
      if (is_disturbed()) continue;
      std::erase_if(log_.generations, [](const auto& generation) { return generation->is_lost(); });
      context_.watcher.watch(this, snapshots(named), request.wake);
      return {.backlog = Backlog::none};
    }
    // The files would not keep still for long enough.
    context_.watcher.watch(this, {{.is_uncertain = true}}, request.wake);
    return {.backlog = Backlog::unknown};
  }

  void resume(Position position, std::string_view bookmark) override {
    const std::scoped_lock lock(group_.mutex);
    group_.resume(log_, SavedGenerations::from(bookmark, log_.path, position), context_);
  }

 private:
  /// Once the file at the path has given a record, reading it shows whether it has been truncated.
  bool is_proven() const { return log_.current() != nullptr && log_.current()->saved().has_records; }

  bool is_disturbed() const {
    return std::ranges::any_of(log_.generations, [](const auto& each) { return each->is_disturbed(); });
  }

  bool needs_rescan(const std::optional<FileState>& named) const {
    if (!log_.scanned || is_disturbed() || std::ranges::any_of(log_.undecided, &FileSnapshot::has_changed))
      return true;
    if (is_proven()) return !named || named->id != log_.current()->saved().file;
    return named != log_.scanned->state || log_.scanned->is_uncertain;
  }

  /// The rest are those that were finished long ago, which seldom grow.
  std::unique_ptr<Block> read(std::size_t max_records, bool of_the_rest) {
    const Generations& all = log_.generations;
    if (is_disturbed()) return nullptr;
    for (std::size_t index = 0; index < all.size(); ++index) {
      Generation& generation = *all[index];
      const bool is_recent = all.size() - index <= recent_generations;
      if ((generation.is_finished() && !is_recent) != of_the_rest || is_unread_for_now(generation)) continue;
      const bool has_successor =
          index + 1 < all.size() && (index + 2 < all.size() || all.back()->saved().signature.tail.end > 0);
      std::unique_ptr<Block> block = generation.poll(context_, log_.path, max_records, has_successor);
      if (block) give_bookmarks(*block, generation);
      generation.rest(is_recent);
      if (block || generation.is_disturbed()) return block;
    }
    return nullptr;
  }

  /// What comes into an empty file may already be its second filling, so a rescan must see it first.
  bool is_unread_for_now(const Generation& generation) const {
    return &generation == log_.current() && generation.saved().signature.tail.end == 0 &&
           !generation.content()->is_damaged();
  }

  void give_bookmarks(Block& block, const Generation& own) {
    log_.has_begun = true;
    log_.has_given = true;
    SavedGenerations generations;
    own.describe_block(generations);
    for (const auto& generation : log_.generations) {
      if (generation.get() == &own) generations.own = generations.all.size();
      const bool is_over = generation->is_lost() && generation->is_finished();
      if (generation.get() == &own || !(generation->is_blank() || is_over))
        generations.all.push_back(generation->saved());
    }
    block.bookmark_with([all = std::move(generations)](const Block& marked, std::size_t item) {
      return all.bookmark(marked, item);
    });
  }

  std::vector<FileSnapshot> snapshots(const std::optional<FileState>& named) const {
    std::vector<FileSnapshot> all = log_.undecided;
    all.push_back(is_proven() || !log_.scanned ? FileSnapshot{log_.path, named} : *log_.scanned);
    for (const auto& generation : log_.generations) {
      if (generation.get() == log_.current()) continue;
      if (std::optional<FileSnapshot> snapshot = generation->snapshot()) all.push_back(std::move(*snapshot));
    }
    return all;
  }

  LogGroup& group_;
  FollowedLog& log_;
  Context& context_;
};

}  // namespace

std::unique_ptr<BlockSplit> log_split(LogGroup& group, FollowedLog& log, Context& context) {
  return std::make_unique<LogSplit>(group, log, context);
}

}  // namespace tidemark::sources::follow
