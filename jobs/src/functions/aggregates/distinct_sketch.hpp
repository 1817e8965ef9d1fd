#pragma once

#include <cstdint>
#include <vector>

#include "tidemark/bytes.hpp"

namespace tidemark::jobs {

/// Estimates how many different hashes it has been given, in 64 KiB at most. It keeps the hashes themselves
/// while they are few, and is then a HyperLogLog whose standard error is 0.4%. What it holds depends only on
/// the set of hashes, and not on their order or on how sketches were merged.
class DistinctSketch {
 public:
  void add(std::uint64_t hash);
  void merge(const DistinctSketch& other);
  [[nodiscard]] std::int64_t estimate() const;

  void save(Encoder& out) const;
  [[nodiscard]] static DistinctSketch load(Decoder& in);

 private:
  void make_registers();

  std::vector<std::uint64_t> hashes_;  ///< In order.
  std::vector<char> registers_;  ///< For each start of a hash, the furthest place of a first one after it.
};

}  // namespace tidemark::jobs
