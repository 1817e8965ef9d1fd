#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/time.hpp"

namespace tidemark::flink {

/// The header before each packet's body has two bytes for which of its fragment's outputs, one for a key
/// group, and a spare.
inline constexpr std::size_t packet_header_size = 4;

/// In place of an output, this says that the packet's body is a message for the user.
inline constexpr std::size_t notice_output = 0xFFFF;

/// One subtask of one fragment, as `Native.java` calls it. For one thread at a time. After an exception it is
/// good only to be destroyed.
class Worker {
 public:
  /// `job` is the plan's, decoded, and `parallelisms` has an entry for each fragment.
  Worker(std::string_view job, std::size_t fragment, std::size_t subtask,
         std::vector<std::size_t> parallelisms);
  ~Worker();

  // For a source.

  /// Gives the number of a topic's partition, or with a partition of -1 that of a file: always the same.
  std::size_t open(const std::string& name, std::int32_t partition);

  /// A file's next bytes, cut anywhere, and from its start again after a restore. Or a partition's next
  /// messages, each as its offset, time, key's size, payload's size, key and payload.
  void read(std::size_t split, std::string_view bytes);

  void end(std::size_t split);

  /// Marks a split as idle. With no split, this subtask is to get no more for now.
  void set_idle(std::optional<std::size_t> split);

  void tick(Timestamp now);

  // For a stage.

  void take(std::string_view packet);

  // For both.

  /// There is no more input.
  void finish();

  /// Comes after each of the calls above, until it gives nothing.
  [[nodiscard]] std::optional<std::string> poll();

  [[nodiscard]] Timestamp watermark() const;

  /// The counts since the job began, in the order of the plan's counters.
  [[nodiscard]] std::vector<std::uint64_t> counters() const;

  /// See `detail::Fragment`.
  [[nodiscard]] std::vector<std::string> save();
  void restore(std::string_view part);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tidemark::flink
