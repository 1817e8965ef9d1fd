#include "tidemark/sources/files.hpp"

#include <algorithm>
#include <set>

#include "file_input.hpp"
#include "tidemark/sources/detail/glob.hpp"

namespace tidemark {
namespace io::detail {
namespace {

class FileSplit final : public BlockSplit {
 public:
  FileSplit(std::string path, const InputFormat& format, Notify notify)
      : path_(std::move(path)), format_(format), notify_(std::move(notify)) {}

  PolledBlock poll(const PollRequest& request) override {
    if (ended_) return {.ended = true};
    if (!framer_) {
      // Only the first opening has anything new to say.
      framer_ = format_.open(path_ == "-" ? "standard input" : path_, open_file(path_, request.wake), start_,
                             std::exchange(notify_, nullptr));
    }
    PolledBlock polled = framer_->poll(request.max_records);
    ended_ = polled.ended;
    if (ended_) framer_.reset();
    return polled;
  }

  bool seek(Position position) override {
    if (!is_rereadable(path_)) return false;
    framer_.reset();
    start_ = position;
    ended_ = false;
    return true;
  }

 private:
  std::string path_;
  const InputFormat& format_;
  Notify notify_;
  Position start_;
  std::unique_ptr<Framer> framer_;  // Null while the file is closed.
  bool ended_ = false;
};

class FileSource final : public BlockSource {
 public:
  FileSource(std::vector<std::string> paths, const std::vector<Field>& fields, const FormatOptions& options)
      : paths_(std::move(paths)), format_(fields, options) {
    if (paths_.empty()) throw InvalidPipeline("a file source needs a path; give a file, a glob or -");
  }

  std::vector<std::unique_ptr<BlockSplit>> open(const Notify& notify) override {
    std::vector<std::unique_ptr<BlockSplit>> splits;
    std::set<std::string> listed;
    for (const std::string& pattern : paths_) {
      for (const std::string& path : pattern == "-" ? std::vector{pattern} : expand_glob(pattern)) {
        if (listed.insert(path).second) {
          splits.push_back(std::make_unique<FileSplit>(path, format_, notify));
        } else if (notify) {
          notify(path + " is named more than once, and is read once");
        }
      }
    }
    return splits;
  }

  void finish() override { format_.finish(); }

 private:
  std::vector<std::string> paths_;
  InputFormat format_;
};

}  // namespace

std::unique_ptr<BlockSource> file_blocks(std::vector<std::string> paths, const std::vector<Field>& fields,
                                         const FormatOptions& options) {
  return std::make_unique<FileSource>(std::move(paths), fields, options);
}

}  // namespace io::detail

std::unique_ptr<Source<Row>> row_files(std::vector<std::string> paths, const std::vector<Field>& fields,
                                       const FormatOptions& options) {
  return io::detail::typed_source<Row>(io::detail::file_blocks(std::move(paths), fields, options),
                                       [](io::detail::Block& block, Row& row) { block.decode(row); });
}

}  // namespace tidemark
