#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tidemark/flink/worker.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::testing {

/// A message as the Java side hands it over.
[[nodiscard]] std::string framed(std::int64_t offset, Timestamp time, const std::optional<std::string>& key,
                                 const std::optional<std::string>& payload, const std::string& headers = "");

/// Does with a plan what Flink would, on one thread. Files are cut anywhere, and a seed decides who goes
/// next.
class Cluster {
 public:
  Cluster(Value plan, std::size_t parallelism, unsigned seed);

  /// Reads `pieces` more pieces of the files. Returns whether any are left.
  bool read(std::size_t pieces);

  /// Reads the rest, and ends the input.
  void finish();

  /// Delivers all that is on its way.
  void settle();

  /// Takes a checkpoint, and goes on from it with new workers.
  void restart(std::size_t parallelism);

  /// For a test that stands in for a source's connector itself. `settle` passes on what comes of it.
  [[nodiscard]] flink::Worker& worker(std::size_t fragment, std::size_t subtask) {
    return *subtasks_.at(fragment).at(subtask).worker;
  }

  /// The bodies of all the packets for the sink of that name.
  [[nodiscard]] std::string output(const std::string& sink) const;

  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }
  [[nodiscard]] Value counters() const;

 private:
  struct File {
    std::string name;
    std::string bytes;
    std::size_t sent = 0;
  };

  struct Subtask {
    std::unique_ptr<flink::Worker> worker;
    std::deque<File> files;
    std::map<const Subtask*, std::deque<std::string>> channels;  ///< By sender.
    std::vector<const Subtask*> senders;  ///< Those with a packet on its way, once for each.
  };

  void start(std::size_t parallelism);
  void deal(std::size_t fragment, std::vector<File> files);
  void read_piece(Subtask& subtask);
  void collect();
  void route(std::size_t fragment, const Subtask& sender, const std::string& packet);
  bool deliver_one();
  std::size_t below(std::size_t limit) { return random_() % limit; }

  Value plan_;
  std::span<const Value> fragments_;
  std::mt19937 random_;
  std::vector<std::vector<Subtask>> subtasks_;
  std::map<std::string, std::string> outputs_;
  std::vector<std::string> notices_;
};

}  // namespace tidemark::testing
