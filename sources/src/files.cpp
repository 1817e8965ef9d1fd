#include "tidemark/sources/files.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <locale>
#include <set>

#include "file_split.hpp"
#include "odometer.hpp"
#include "tidemark/io/detail/schemes.hpp"

namespace tidemark {
namespace io::detail {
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

  BlockSplits open(const Notify& notify) override {
    BlockSplits splits;
    const auto add = [&](std::unique_ptr<File> file) {
      splits.push_back(file_split(std::move(file), format_, notify, Backlog::unread, odometer_));
    };
    for (std::unique_ptr<File>& file : list(notify ? notify : [](std::string_view) {})) {
      if (file->size() && boost::iends_with(file->name(), ".zip", std::locale::classic())) {
        for (std::unique_ptr<File>& member : members_of_zip(*file, notify)) add(std::move(member));
        archives_.push_back(std::move(file));
      } else {
        add(std::move(file));
      }
    }
    return splits;
  }

  std::optional<ReadProgress> progress() const override { return odometer_.progress(); }
  std::string save() const override { return format_.save(); }
  void restore(std::string_view saved) override { format_.restore(saved); }
  void finish() override { format_.finish(); }

 private:
  [[nodiscard]] Files list(const Notify& notify) const {
    Files listed;
    std::set<std::string> names;
    for (const std::string& pattern : patterns_) {
      for (std::unique_ptr<File>& file : matches_of(pattern, notify)) {
        if (!names.insert(file->name()).second) {
          notify(file->name() + " is named more than once, and is read once");
        } else if (expects_more_ && file->is_being_written()) {
          notify(file->name() + " is still being written, and is left for the next run");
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
    if (!expects_more_) throw;
    notify(fmt::format("nothing matches {} for now", pattern));
    return {};
  }

  std::vector<std::string> patterns_;
  bool expects_more_ = false;
  std::shared_ptr<FileSystem> files_;
  Files archives_;
  InputFormat format_;
  Odometer odometer_;
};

}  // namespace

std::unique_ptr<BlockSource> file_blocks(std::vector<std::string> paths, const std::vector<Field>& fields,
                                         const FormatOptions& options, const Stores& stores) {
  return unnested(fields, options, [&](const std::vector<Field>& decoded) {
    return std::make_unique<FileSource>(std::move(paths), decoded, options, stores);
  });
}

}  // namespace io::detail

std::unique_ptr<Source<Row>> row_files(std::vector<std::string> paths, const std::vector<Field>& fields,
                                       const FormatOptions& options, const Stores& stores) {
  return io::detail::typed_source<Row>(io::detail::file_blocks(std::move(paths), fields, options, stores),
                                       io::detail::FillRow{});
}

std::unique_ptr<Source<Row>> row_follow(const std::vector<std::string>& paths,
                                        const std::vector<Field>& fields, const FormatOptions& options,
                                        const FollowOptions& following) {
  return io::detail::typed_source<Row>(io::detail::followed_blocks(paths, fields, options, following),
                                       io::detail::FillRow{});
}

}  // namespace tidemark
