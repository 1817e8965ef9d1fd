#include "functions/aggregates/distinct_sketch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "tidemark/codec.hpp"

namespace tidemark::jobs {
namespace {

constexpr unsigned index_bits = 16;
constexpr std::size_t register_count = std::size_t{1} << index_bits;
constexpr int highest_rank = 64 - index_bits;
constexpr std::size_t most_hashes = 2048;

/// The weight of the empty registers, given their share: σ in Otmar Ertl's "New cardinality estimation
/// algorithms for HyperLogLog sketches" (2017). With it, small counts need no table of corrections.
double weight_of_empty(double share) {
  double sum = share;
  for (double factor = 1; share > 0 && share < 1; factor *= 2) {
    share *= share;
    sum += share * factor;
  }
  return sum;
}

}  // namespace

void DistinctSketch::add(std::uint64_t hash) {
  if (!registers_.empty()) {
    char& rank = registers_[hash >> (64 - index_bits)];
    rank =
        std::max(rank, static_cast<char>(std::min(std::countl_zero(hash << index_bits) + 1, highest_rank)));
    return;
  }
  const auto place = std::ranges::lower_bound(hashes_, hash);
  if (place == hashes_.end() || *place != hash) hashes_.insert(place, hash);
  if (hashes_.size() > most_hashes) make_registers();
}

void DistinctSketch::make_registers() {
  registers_.resize(register_count);
  for (const std::uint64_t hash : std::exchange(hashes_, {})) add(hash);
}

void DistinctSketch::merge(const DistinctSketch& other) {
  for (const std::uint64_t hash : other.hashes_) add(hash);
  if (other.registers_.empty()) return;
  make_registers();
  std::ranges::transform(registers_, other.registers_, registers_.begin(), std::ranges::max);
}

std::int64_t DistinctSketch::estimate() const {
  if (registers_.empty()) return std::ssize(hashes_);
  std::array<double, highest_rank + 1> shares{};
  for (const char rank : registers_) shares.at(static_cast<std::uint8_t>(rank)) += 1.0 / register_count;
  double sum = 0;
  for (std::size_t rank = highest_rank; rank > 0; --rank) sum = (sum + shares.at(rank)) / 2;
  return std::llround(register_count / (2 * std::numbers::ln2 * (sum + weight_of_empty(shares[0]))));
}

void DistinctSketch::save(Encoder& out) const {
  encode(hashes_, out);
  out.put_blob({registers_.data(), registers_.size()});
}

DistinctSketch DistinctSketch::load(Decoder& in) {
  DistinctSketch sketch;
  sketch.hashes_ = decode<std::vector<std::uint64_t>>(in);
  const std::string_view registers = in.get_blob();
  if (!registers.empty() && registers.size() != register_count)
    throw Error("a stored sketch has the wrong size");
  if (std::ranges::any_of(registers,
                          [](char rank) { return static_cast<std::uint8_t>(rank) > highest_rank; }))
    throw Error("a stored sketch is out of range");
  sketch.registers_.assign(registers.begin(), registers.end());
  return sketch;
}

}  // namespace tidemark::jobs
