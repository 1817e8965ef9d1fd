#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "commit/spool.hpp"
#include "tidemark/checkpoint.hpp"

// A checkpoint's record of pending output is the sink's own head, and then the output as it is. If that is
// much, it stays in its spool's file, whose name comes before the head.

namespace tidemark::sinks {

/// Output that waits for the next checkpoint.
class PendingOutput {
 public:
  /// Takes all that is held, for as long as it is being committed. It must not outlive its source.
  class Taken {
   public:
    Taken(PendingOutput& pending, const Checkpoint& checkpoint);
    Taken(const Taken&) = delete;
    Taken& operator=(const Taken&) = delete;
    ~Taken() { pending_.set_taken(false); }

    [[nodiscard]] std::uint64_t size() const { return spool_->size(); }
    [[nodiscard]] SpoolReader read() const { return spool_->read(); }

    /// Returns the checkpoint's record, with all that it refers to durable. `head` must tell the `size`.
    [[nodiscard]] std::string store(std::string head);

    /// Removes the output's file once it is committed. A later run must be able to tell that without the
    /// file.
    void discard() const;

   private:
    PendingOutput& pending_;
    std::uint64_t checkpoint_;
    std::unique_ptr<Spool> spool_;
    std::optional<fs::path> kept_;
  };

  explicit PendingOutput(const Recovery& recovery);

  /// Waits if it holds much, and what was last taken is still being committed. So an outage cannot fill the
  /// disk.
  void add(std::string_view bytes);

 private:
  void set_taken(bool is_taken);

  std::string directory_;
  std::unique_ptr<Spool> spool_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_taken_ = false;
};

/// What `PendingOutput::Taken::store` left in the last checkpoint. It must not outlive the recovery.
class StoredOutput {
 public:
  explicit StoredOutput(const Recovery& recovery);

  /// Begins with the head, unless the record is another kind of sink's. Empty if there is none.
  [[nodiscard]] std::string_view head() const { return record_; }

  /// `size` is what the head tells. The file of output that was committed may be gone, which only reading a
  /// piece minds.
  [[nodiscard]] SpoolReader read(std::uint64_t size);

  /// Removes the output's file once it is committed.
  void discard() const;

 private:
  std::string_view record_;
  std::optional<fs::path> kept_;
  Descriptor file_;
};

}  // namespace tidemark::sinks
