#include "parts/saved_parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "parts/in_parallel.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::sinks {

using io::detail::from_saved;
using io::detail::Tag;
using io::detail::to_saved;

namespace {

constexpr Tag parts_tag{"output in parts"};

/// Each holds a row group of Parquet in memory.
constexpr std::size_t building_threads = 2;

class PartsTransaction final : public Transaction {
 public:
  PartsTransaction(const Destination& destination, const RowLog& log, LogSpan span, SavedParts saved,
                   NewParts parts)
      : destination_(destination),
        log_(log),
        span_(span),
        saved_(std::move(saved)),
        parts_(std::move(parts)) {}

  std::string prepare() override {
    in_parallel(parts_.sealed.size(), building_threads, [this](std::size_t i) {
      const auto& [file, rows, format] = parts_.sealed[i];
      write_part(format ? *format : saved_.format, log_, rows, destination_.create(file),
                 destination_.staging_file(file.staging_file));
    });
    if (parts_.inspect) parts_.inspect(destination_.staging_file(parts_.sealed.back().file.staging_file));
    for (const std::vector<StagedFile>& markers : std::span(saved_.staged).subspan(1)) {
      for (const StagedFile& marker : markers) static_cast<void>(destination_.create(marker));
    }
    for (const std::vector<StagedFile>& files : saved_.staged) destination_.make_durable(files);
    log_.sync(std::max(span_.needed_from, span_.synced_to), span_.end);
    return to_saved(parts_tag, saved_);
  }

  void commit() override {
    destination_.remove_markers(parts_.unmarks);
    for (const std::vector<StagedFile>& files : saved_.staged) destination_.publish(files);
    log_.drop_before(span_.needed_from);
  }

 private:
  const Destination& destination_;
  const RowLog& log_;
  LogSpan span_;
  SavedParts saved_;
  NewParts parts_;
};

}  // namespace

std::optional<SavedParts> saved_parts_in(const Recovery& recovery) {
  return recovery.prepared ? from_saved<SavedParts>(parts_tag, *recovery.prepared) : std::nullopt;
}

void refuse_to_leave_parts(const Recovery& recovery, const SavedParts& saved) {
  throw StateMismatch(recovery.step,
                      fmt::format("step '{}' has rows that wait for {}. Run the job as it was {}, or reset "
                                  "the step to give those rows up",
                                  recovery.step, saved.path,
                                  saved.kind == Destination::Kind::one_file ? "to its end" : "and stop it"));
}

std::unique_ptr<Transaction> parts_transaction(const Destination& destination, const RowLog& log,
                                               LogSpan span, SavedParts saved, NewParts parts) {
  return std::make_unique<PartsTransaction>(destination, log, span, std::move(saved), std::move(parts));
}

}  // namespace tidemark::sinks
