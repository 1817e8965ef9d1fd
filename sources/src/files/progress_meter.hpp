#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/byte_stream.hpp"
#include "tidemark/source.hpp"

namespace tidemark::sources {

using io::detail::Block;
using io::detail::ByteStream;
using io::detail::PolledBlock;

/// Counts the bytes of a source's files, as they are on disk, whose records have been through the graph. What
/// is only read ahead does not count, as that may be all of a small file.
class ProgressMeter {
 public:
  /// One file's share of the count. It must outlive what it returns.
  class FileMeter {
   public:
    /// After a file without a size, the progress of the whole source is unknown.
    FileMeter(ProgressMeter& progress_meter, std::optional<std::int64_t> size);

    /// Counts all bytes before `offset` as processed, for a split that resumes there.
    void start_at(std::int64_t offset);

    // How much has been fetched from the file.
    void fetch_to(std::int64_t offset);
    void fetch_to_share(double share);

    /// Starts anew with `file`, and notes what is fetched from it.
    [[nodiscard]] std::unique_ptr<ByteStream> follow(std::unique_ptr<ByteStream> file);

    void note_poll(const PolledBlock& polled);

    /// Takes the offset of a `Position`. Unless that `is_on_disk`, it is scaled to what has been fetched.
    void process_to(std::int64_t position, bool is_on_disk);

    /// Wraps a block so that it calls `process_to` as it is processed.
    [[nodiscard]] std::unique_ptr<Block> meter(std::unique_ptr<Block> block);

   private:
    class CountedInput;
    class MeteredBlock;

    void show(std::int64_t offset);

    ProgressMeter& progress_meter_;
    std::int64_t size_;
    std::atomic<std::int64_t> fetched_ = 0;

    std::mutex mutex_;
    std::int64_t cut_ = 0;        ///< The offset of a position,
    std::int64_t processed_ = 0;  ///< as is this.
    std::int64_t shown_ = 0;
    bool ended_ = false;
  };

  /// Only for the thread that makes the `FileMeter`s.
  [[nodiscard]] std::optional<ReadProgress> progress() const {
    return is_known_ && total_ > 0 ? std::optional{ReadProgress{read_, total_, "byte"}} : std::nullopt;
  }

 private:
  std::atomic<std::int64_t> read_ = 0;
  std::int64_t total_ = 0;
  bool is_known_ = true;
};

}  // namespace tidemark::sources
