#include "queue_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "tidemark/io/detail/arrow/batch_decoder.hpp"
#include "tidemark/io/detail/arrow/column_view.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/seen_fields.hpp"
#include "tidemark/io/detail/value_path.hpp"
#include "tidemark/sources/detail/block_source.hpp"

namespace tidemark::python {
namespace {

using io::detail::WantedFields;
using ArrowType = io::detail::arrow::DataType;
using Reasons = io::detail::arrow::BatchDecoder::Reasons;

/// What the blocks of one queue have in common.
struct QueueInput {
  QueueInput(std::shared_ptr<InputQueue> from, const std::vector<Field>& fields, const FormatOptions& format)
      : queue(std::move(from)), projection(fields), zone(format.zone.empty() ? "UTC" : format.zone) {
    const std::optional<ArrowType>& type = queue->type();
    if (!type) return;
    for (const WantedFields::Wanted& wanted : projection.named) {
      if (io::detail::arrow::route_to(*type, wanted.name)) continue;
      throw InvalidPipeline(fmt::format(R"(the frame has no column "{}"; {})", wanted.name,
                                        suggest_name(wanted.name, type->paths())));
    }
    decoder.emplace(*type, *type, projection, zone);
  }

  std::shared_ptr<InputQueue> queue;
  WantedFields projection;
  io::detail::Zone zone;
  std::optional<io::detail::arrow::BatchDecoder> decoder;  ///< For a frame.
  io::detail::SeenFields census{projection};               ///< For records.
  std::atomic<std::int64_t> polled = 0;
};

class QueueBlock final : public io::detail::Block {
 public:
  QueueBlock(QueueInput& reading, InputQueue::Slice slice, std::int64_t before)
      : reading_(reading), slice_(std::move(slice)), before_(before) {}

  void decode(Records<Row>& records) override {
    const WantedFields& projection = reading_.projection;
    const std::size_t first_row = records.values().size();
    const std::size_t first_item = records.entries().size();
    const std::span<io::detail::Vector> fields = records.values().begin_rows(projection.size);
    const auto& decoder = reading_.decoder;
    const Reasons reasons =
        decoder ? decoder->decode(*slice_.batch, slice_.first, slice_.size, fields) : decode_records(fields);
    projection.fill_places(fields, first_row, slice_.size, reading_.queue->description().name,
                           [this](std::size_t item) { return number_of(item); });
    records.values().end_rows(projection.size, slice_.size);
    records.entries().add_records(first_row, slice_.size);
    for (const auto& [item, reason] : reasons) records.entries().reject(first_item + item, reason);
  }

  Place place(std::size_t item) const override {
    return {reading_.queue->description().name, "row", number_of(item)};
  }
  Position position_after(std::size_t item) const override { return {number_of(item)}; }

  std::string bytes(std::size_t item) const override {
    const std::optional<ArrowType>& type = reading_.queue->type();
    if (!type) return to_string(slice_.records[item]);
    const io::detail::arrow::ColumnView rows(*type, *slice_.batch, reading_.zone);
    return to_string(rows.value_in_envelope(slice_.first + static_cast<std::int64_t>(item)));
  }

 private:
  std::int64_t number_of(std::size_t item) const { return before_ + static_cast<std::int64_t>(item) + 1; }

  Reasons decode_records(std::span<io::detail::Vector> fields) const {
    const WantedFields& projection = reading_.projection;
    Reasons reasons;
    for (std::size_t field = 0; field < projection.named.size(); ++field) {
      if (decode_field(projection.named[field], fields, reasons)) reading_.census.mark_seen(field);
    }
    if (!reading_.census.unseen().empty())
      reading_.census.add_sample(io::detail::paths_in(slice_.records.front().as_object()));
    if (const auto slot = projection.whole_record) {
      for (const Value& record : slice_.records) fields[*slot].push_back(record);
    }
    return reasons;
  }

  /// Returns whether any record has it.
  bool decode_field(const WantedFields::Wanted& wanted, std::span<io::detail::Vector> fields,
                    Reasons& reasons) const {
    bool is_seen = false;
    for (std::size_t item = 0; item < slice_.size; ++item) {
      const std::span<const Member> members = slice_.records[item].as_object();
      if (const Value* const value = io::detail::find_at(members, wanted.name)) {
        is_seen = true;
        fields[wanted.slot].push_back(*value);
        continue;
      }
      fields[wanted.slot].push_null();
      if (wanted.required)
        reasons.emplace(item, io::detail::why_missing(wanted.name, io::detail::paths_in(members)));
    }
    return is_seen;
  }

  QueueInput& reading_;
  InputQueue::Slice slice_;
  std::int64_t before_;
};

class QueueSplit final : public sources::detail::BlockSplit {
 public:
  explicit QueueSplit(QueueInput& reading) : reading_(reading) {}
  QueueSplit(const QueueSplit&) = delete;
  QueueSplit& operator=(const QueueSplit&) = delete;
  ~QueueSplit() override { reading_.queue->forget_reader(); }

  std::string name() const override { return reading_.queue->description().name; }
  bool has_writer() const override { return reading_.queue->description().has_writer; }

  io::detail::PolledBlock poll(const PollRequest& request) override {
    std::optional<InputQueue::Slice> slice =
        reading_.queue->take(std::max<std::size_t>(request.max_records, 1), request.wake);
    if (!slice || slice->size == 0) return {.ended = !slice};
    const std::int64_t before = reading_.polled.fetch_add(static_cast<std::int64_t>(slice->size));
    return {.block = std::make_unique<QueueBlock>(reading_, std::move(*slice), before)};
  }

 private:
  QueueInput& reading_;
};

class QueueSource final : public sources::detail::BlockSource {
 public:
  QueueSource(std::shared_ptr<InputQueue> queue, const std::vector<Field>& fields,
              const FormatOptions& format, MissingFieldJudge judge)
      : reading_(std::move(queue), fields, format), judge_(std::move(judge)) {}

  sources::detail::BlockSplits open(const Notify& /*notify*/) override {
    reading_.queue->open(reading_.zone);
    sources::detail::BlockSplits splits;
    splits.push_back(std::make_unique<QueueSplit>(reading_));
    return splits;
  }

  std::optional<ReadProgress> progress() const override {
    const std::optional<std::int64_t> size = reading_.queue->description().size;
    return size ? std::optional{ReadProgress{reading_.polled, *size, "row"}} : std::nullopt;
  }

  void finish() override { judge_(reading_.census); }

 private:
  QueueInput reading_;
  MissingFieldJudge judge_;
};

/// So that a column keeps its type where it has only nulls, or no rows.
ColumnTypes plain_types_in(const ArrowType& frame) {
  using Storage = ArrowType::Storage;
  using LogicalKind = io::detail::Logical::Kind;
  ColumnTypes types;
  for (const ArrowType& column : frame.children) {
    const LogicalKind logical = column.logical.kind;
    if (logical == LogicalKind::timestamp || logical == LogicalKind::local_timestamp)
      types[column.name] = ColumnType::time;
    if (column.storage == Storage::integer && logical == LogicalKind::none)
      types[column.name] = ColumnType::integer;
    if (column.storage == Storage::real) types[column.name] = ColumnType::real;
    if (column.storage == Storage::boolean) types[column.name] = ColumnType::boolean;
  }
  return types;
}

bool has_maps(const ArrowType& type) {
  return type.storage == ArrowType::Storage::map || std::ranges::any_of(type.children, has_maps);
}

}  // namespace

std::shared_ptr<const jobs::Supplier> supplier_of(std::shared_ptr<InputQueue> queue,
                                                  const FormatOptions& format, MissingFieldJudge judge) {
  auto supplier = std::make_shared<jobs::Supplier>();
  // A map's keys are fields too, and so are those of the items that are unnested.
  if (const std::optional<ArrowType>& type = queue->type();
      type && !has_maps(*type) && format.unnest.empty()) {
    supplier->paths = type->paths();
    supplier->types = plain_types_in(*type);
    std::ranges::transform(type->children, std::back_inserter(supplier->columns.emplace()), &ArrowType::name);
  }
  supplier->source = [queue = std::move(queue), format,
                      judge = std::move(judge)](const std::vector<Field>& fields) {
    const auto open =
        [&](const std::vector<Field>& decoded) -> std::unique_ptr<sources::detail::BlockSource> {
      return std::make_unique<QueueSource>(queue, decoded, format, judge);
    };
    return sources::detail::typed_source<Row>(sources::detail::unnested(fields, format, open),
                                              sources::detail::FillRow{});
  };
  return supplier;
}

}  // namespace tidemark::python
