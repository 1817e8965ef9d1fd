#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "tidemark/detail/reader.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::sources::detail {

/// Reads a source whose rows are rewritten before the options apply to them. The chunks stay the source's
/// own, so that they can be recorded, and a bad record is shown as it was read.
class RewritingReader : public tidemark::detail::Reader {
 public:
  using Entries = tidemark::detail::Entries;

  RewritingReader(std::unique_ptr<Source<Row>> source, const ReadOptions<Row>& options)
      : plain_(std::move(source), options), options_(options) {}

  [[nodiscard]] SourceBase& source() const final { return plain_.source(); }
  [[nodiscard]] const ReadPolicy& policy() const final { return plain_.policy(); }
  [[nodiscard]] bool has_event_time() const override { return plain_.has_event_time(); }
  [[nodiscard]] bool has_arrival_time() const final { return plain_.has_arrival_time(); }

  std::vector<std::unique_ptr<SplitBase>> open(const Notify& notify) final { return plain_.open(notify); }
  std::vector<std::unique_ptr<SplitBase>> discover(const std::function<void()>& wake) final {
    return plain_.discover(wake);
  }
  Result poll(SplitBase& split, const PollRequest& request) const final {
    return plain_.poll(split, request);
  }

  void decode(ChunkBase& chunk, tidemark::detail::Column& values, Entries& entries) const final {
    io::detail::Vectors& rows = tidemark::detail::values_of<Row>(values);
    Records<Row> records{rows, entries};
    tidemark::detail::downcast<Chunk<Row>>(chunk).decode(records);
    admit(chunk, rows, entries);
  }

 protected:
  /// Rewrites a decoded chunk, and applies the `options`.
  virtual void admit(const ChunkBase& chunk, io::detail::Vectors& rows, Entries& entries) const = 0;

  [[nodiscard]] const ReadOptions<Row>& options() const { return options_; }

  /// Has `change(row, item)` give each good record's row this width. It is as a `ReadOptions::screen`.
  template <class Rewrite>
  static void rewrite(io::detail::Vectors& rows, Entries& entries, std::size_t width, const Rewrite& change) {
    std::size_t item = 0;
    rows.change_each([&](Row& row, std::size_t index) {
      entries.screen_row(index, item, [&] { return change(row, item); });
      if (entries.kinds[item] != tidemark::detail::Entry::Kind::record) row.assign(width, Value{});
    });
  }

 private:
  tidemark::detail::ReaderOf<Row> plain_;
  ReadOptions<Row> options_;
};

}  // namespace tidemark::sources::detail
