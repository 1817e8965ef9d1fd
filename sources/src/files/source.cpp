#include "tidemark/sources/files.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <locale>
#include <set>

#include "files/file_split.hpp"
#include "files/known_files.hpp"
#include "files/progress_meter.hpp"
#include "tidemark/io/detail/schemes.hpp"

namespace tidemark {
namespace sources {

using detail::BlockSource;
using detail::BlockSplits;
using io::detail::Access;
using io::detail::FileSystem;
using io::detail::from_saved;
using io::detail::members_of_zip;
using io::detail::NothingMatches;
using io::detail::Scheme;
using io::detail::scheme_of;
using io::detail::Tag;
using io::detail::to_saved;

namespace {

std::shared_ptr<FileSystem> file_system_of(const std::vector<std::string>& patterns, const Stores& stores) {
  const Scheme& scheme = scheme_of(patterns.front());
  for (const std::string& pattern : patterns) {
    const Scheme& other = scheme_of(pattern);
    if (other.holds != Scheme::Holds::files)
      throw InvalidPipeline(
          fmt::format("{} holds no files; give a path, or the address of objects", other.name));
    if (&other == &scheme) continue;
    const auto described = [](const Scheme& each) {
      return each.is_local() ? "files" : fmt::format("{} objects", each.prefix);
    };
    throw InvalidPipeline(fmt::format("a source reads {} or {}, not both; give each a source of its own",
                                      described(scheme.is_local() ? other : scheme),
                                      described(scheme.is_local() ? scheme : other)));
  }
  std::shared_ptr<FileSystem> files = scheme.connect(stores, Access::read);
  for (const std::string& pattern : patterns) files->check(pattern);
  return files;
}

class FileSource final : public BlockSource {
 public:
  FileSource(std::vector<std::string> patterns, const std::vector<Field>& fields,
             const FormatOptions& options, const Stores& stores)
      : patterns_(std::move(patterns)), format_(fields, options) {
    check_patterns(patterns_, format_);
    files_ = file_system_of(patterns_, stores);
  }

  void expect_more() override { expects_more_ = true; }

  BlockSplits open(const Notify& given) override {
    const Notify notify = given ? given : [](std::string_view) {};
    Files listed = list(notify);
    if (expects_more_ || known_) {
      KnownFiles now = known_files(listed);
      if (known_) refuse_renamed(*known_, now);
      // A run that finds nothing may have been given a wrong glob, and the next the right one in another
      // spelling.
      if (!known_ || !now.empty()) known_ = std::move(now);
    }
    BlockSplits splits;
    for (std::unique_ptr<File>& file : listed) add_splits(std::move(file), notify, splits);
    return splits;
  }

  std::optional<ReadProgress> progress() const override { return progress_meter_.progress(); }
  void finish() override { format_.finish(); }

  std::string save() const override {
    return known_ ? to_saved(tag, Saved{format_.save(), *known_}) : format_.save();
  }

  void restore(std::string_view saved) override {
    std::optional<Saved> of_incremental = from_saved<Saved>(tag, saved);
    format_.restore(of_incremental ? of_incremental->first : saved);
    if (of_incremental) known_ = std::move(of_incremental->second);
  }

 private:
  static constexpr Tag tag{"incremental files"};
  using Saved = std::pair<std::string, KnownFiles>;

  void add_splits(std::unique_ptr<File> file, const Notify& notify, BlockSplits& splits) {
    const bool is_zip = file->size() && boost::iends_with(file->name(), ".zip", std::locale::classic());
    if (expects_more_ && file->hold_back_end()) {
      const bool is_read_from_its_end = is_zip || format_.needs_random_access(file->name());
      notify(fmt::format("{} may still be being written, so {} is left for the next run", file->name(),
                         is_read_from_its_end ? "it" : "an unfinished record at its end"));
      if (!is_read_from_its_end)
        splits.push_back(file_split(std::move(file), format_, notify, std::nullopt, progress_meter_));
    } else if (is_zip) {
      for (std::unique_ptr<File>& member : members_of_zip(*file, notify))
        splits.push_back(file_split(std::move(member), format_, notify, Backlog::unread, progress_meter_));
    } else {
      splits.push_back(file_split(std::move(file), format_, notify, Backlog::unread, progress_meter_));
    }
  }

  [[nodiscard]] Files list(const Notify& notify) const {
    Files listed;
    std::set<std::string> names;
    for (const std::string& pattern : patterns_) {
      for (std::unique_ptr<File>& file : matches_of(pattern, notify)) {
        if (!names.insert(file->name()).second) {
          notify(file->name() + " is named more than once, and is read once");
        } else {
          listed.push_back(std::move(file));
        }
      }
    }
    return listed;
  }

  [[nodiscard]] Files matches_of(const std::string& pattern, const Notify& notify) const try {
    return files_->list(pattern, notify);
  } catch (const NothingMatches&) {
    if (!expects_more_ && !known_) throw;
    notify(fmt::format("nothing matches {} for now", pattern));
    return {};
  }

  std::vector<std::string> patterns_;
  bool expects_more_ = false;
  std::optional<KnownFiles> known_;  // Only once a run has been incremental.
  std::shared_ptr<FileSystem> files_;
  InputFormat format_;
  ProgressMeter progress_meter_;
};

}  // namespace

std::unique_ptr<BlockSource> detail::file_blocks(std::vector<std::string> paths,
                                                 const std::vector<Field>& fields,
                                                 const FormatOptions& options, const Stores& stores) {
  return unnested(fields, options, [&](const std::vector<Field>& decoded) {
    return std::make_unique<FileSource>(std::move(paths), decoded, options, stores);
  });
}

}  // namespace sources

std::unique_ptr<Source<Row>> row_files(std::vector<std::string> paths, const std::vector<Field>& fields,
                                       const FormatOptions& options, const Stores& stores) {
  return sources::detail::typed_source<Row>(
      sources::detail::file_blocks(std::move(paths), fields, options, stores), sources::detail::FillRow{});
}

std::unique_ptr<Source<Row>> row_follow(const std::vector<std::string>& paths,
                                        const std::vector<Field>& fields, const FormatOptions& options,
                                        const FollowOptions& following) {
  return sources::detail::typed_source<Row>(
      sources::detail::followed_blocks(paths, fields, options, following), sources::detail::FillRow{});
}

}  // namespace tidemark
