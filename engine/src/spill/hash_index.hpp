#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "spill/record_log.hpp"
#include "spill/scratch_file.hpp"

namespace tidemark::detail {

/// The places of a log's live records, by hash. The newest are in a table, and the rest in two sorted runs on
/// disk, each behind a Bloom filter. It takes four blocks of memory, and a bit for each entry of a run.
class HashIndex {
 public:
  static constexpr std::size_t blocks_of_memory = 4;

  HashIndex(ScratchFile& file, const RecordLog& log) : file_(file), log_(log), recent_(file), old_(file) {}

  /// Adds the place of a record. All bits of the hashes must vary.
  void add(std::uint64_t hash, RecordLog::Place place);

  /// Tells the index that one of its records has been erased from the log.
  void note_erased();

  /// Offers the live places with this hash until `accept` returns true, and says whether it did.
  template <typename Accept>
  bool find(std::uint64_t hash, const Accept& accept) {
    if (live_ == 0) return false;
    const auto fits = [&](const Entry& entry) {
      return entry.hash == hash && log_.is_live(entry.place) && accept(entry.place);
    };
    for (std::size_t slot = first_slot(hash); table_[slot].place != vacant; slot = next_slot(slot)) {
      if (fits(table_[slot])) return true;
    }
    for (const Run* run : {&recent_, &old_}) {
      if (!run->may_have(hash)) continue;
      for (const Entry& entry : read_around(*run, hash)) {
        if (fits(entry)) return true;
      }
    }
    return false;
  }

 private:
  static constexpr RecordLog::Place vacant = ~RecordLog::Place{0};

  struct Entry {
    std::uint64_t hash = 0;
    RecordLog::Place place = vacant;
  };

  struct Run {
    explicit Run(ScratchFile& file) : tape(file) {}

    [[nodiscard]] std::size_t size() const { return tape.size() / sizeof(Entry); }
    [[nodiscard]] std::size_t word_of(std::uint64_t hash) const {
      return (hash >> 32U) * filter.size() >> 32U;
    }
    [[nodiscard]] std::uint64_t bits_of(std::uint64_t hash) const {
      std::uint64_t bits = 0;
      for (unsigned i = 0; i < probes; ++i) bits |= std::uint64_t{1} << (hash >> (6 * i)) % 64;
      return bits;
    }
    [[nodiscard]] bool may_have(std::uint64_t hash) const {
      return !filter.empty() && (bits_of(hash) & ~filter[word_of(hash)]) == 0;
    }

    Tape tape;
    std::vector<std::uint64_t> fences;  ///< The first hash of each stretch of entries.
    std::vector<std::uint64_t> filter;
    unsigned probes = 0;
  };

  class Cursor;

  [[nodiscard]] std::size_t first_slot(std::uint64_t hash) const {
    return (hash >> 32U) * table_.size() >> 32U;
  }
  [[nodiscard]] std::size_t next_slot(std::size_t slot) const { return (slot + 1) & (table_.size() - 1); }
  [[nodiscard]] std::size_t stretch() const { return std::min<std::size_t>(64, file_.block_size() / 64); }
  [[nodiscard]] std::span<const Entry> read_around(const Run& run, std::uint64_t hash);
  void flush_table();
  void merge_runs();
  [[nodiscard]] Run merge(Cursor left, Cursor right, std::size_t filter_blocks);

  ScratchFile& file_;
  const RecordLog& log_;
  std::vector<Entry> table_;
  std::size_t in_table_ = 0;
  Run recent_;
  Run old_;
  std::size_t live_ = 0;
  std::vector<Entry> around_;
};

}  // namespace tidemark::detail
