#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "arrow_stream.hpp"
#include "tidemark/io/detail/zone.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::python {

/// A bounded queue from a frame or an iterable to the engine.
///
/// Either may take any time to give more, and a poll must not wait. So a thread of Python's fills the queue,
/// and the engine's workers take slices from it, which they decode side by side.
class InputQueue {
 public:
  /// What a poll takes: some rows of a batch, or some records.
  struct Slice {
    std::shared_ptr<const OwnedBatch> batch;
    std::int64_t first = 0;
    std::vector<Value> records;
    std::size_t size = 0;
  };

  struct Description {
    std::string name;                  ///< For the places of its records.
    bool has_writer = false;           ///< As for a `Split`.
    std::optional<std::int64_t> size;  ///< Its records, if that is known.
  };

  /// `frame` is `None` for records. `start` is called when the engine opens the queue, and starts the thread.
  InputQueue(Description description, nb::handle frame, nb::object start);

  [[nodiscard]] const Description& description() const { return description_; }

  /// The type of a frame's rows. Nothing if the queue holds records.
  [[nodiscard]] const std::optional<io::detail::arrow::DataType>& type() const { return type_; }

  // For Python's thread, with the interpreter's lock. Those that return false want no more.

  bool push(const nb::iterable& records);
  bool push_next_batch();

  /// With the exception that has ended the input, or `None`.
  void end(nb::handle exception);

  /// Ends all waits, once the run is over or given up.
  void close();

  // For the engine.

  void open(const io::detail::Zone& zone);

  /// Nothing if it has ended, and an empty slice if it will call `wake`. Throws what has ended the input.
  [[nodiscard]] std::optional<Slice> take(std::size_t most, const std::function<void()>& wake);

  /// No `wake` is called afterwards.
  void forget_reader();

 private:
  [[nodiscard]] bool has_room() const;
  bool wait_for_room();
  void finish(std::exception_ptr failure);
  void wake_reader();

  Description description_;
  std::shared_ptr<BatchReader> reader_;
  std::optional<io::detail::arrow::DataType> type_;
  nb::object start_;  // With `reader_` and `zone_`, it is guarded by the interpreter's lock.
  io::detail::Zone zone_{"UTC"};

  std::mutex mutex_;
  std::condition_variable room_;
  std::deque<Value> records_;
  std::deque<std::shared_ptr<const OwnedBatch>> batches_;
  std::int64_t taken_ = 0;  // Of the first batch's rows.
  bool has_ended_ = false;
  std::exception_ptr failure_;
  std::function<void()> wake_;
};

}  // namespace tidemark::python
