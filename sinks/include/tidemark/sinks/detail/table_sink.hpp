#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/detail/capabilities.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/detail/column_types.hpp"

namespace tidemark::sinks::detail {

/// What the type of the elements says of their table.
struct TableShape {
  std::vector<OutputColumn> columns;
  std::vector<MaybeType> types;     ///< By position in the row, as far as they are known.
  std::size_t key_size = 0;         ///< So many positions at the start of the row are its key.
  std::vector<std::string> chosen;  ///< The columns to write, unless that is all.
};

template <class T>
[[nodiscard]] TableShape shape_of(const StreamTraits& traits, const std::vector<std::string>& names,
                                  const std::vector<std::string>& chosen) {
  TableShape shape{.columns = columns_of<T>(traits, names), .chosen = chosen};
  if constexpr (io::detail::is_a<T, Keyed>) append_types<decltype(T::key)>(shape.types);
  shape.key_size = std::exchange(shape.types, {}).size();
  append_types<T>(shape.types);
  return shape;
}

/// A sink for a table before the element type is known. Its members are called as a `Sink`'s are.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  virtual void recover(const Recovery& recovery) = 0;
  virtual void open(const TableShape& shape, const StreamTraits& traits) = 0;
  virtual void dry_run(const tidemark::detail::DryRun& context, const TableShape& shape) = 0;
  virtual void encode(const Row& row, const Stamp& stamp, Encoder& changes) const = 0;
  virtual void write(std::string_view changes) = 0;
  virtual std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) = 0;
  virtual void commit() = 0;
};

[[nodiscard]] std::unique_ptr<TableWriter> table_writer(const std::string& database, const std::string& table,
                                                        const TableOptions& options);

/// With `whole_rows`, the elements are rows already.
template <class T, bool whole_rows = false>
class TableSink final : public Sink<T>, public tidemark::detail::DryRunSink {
 public:
  using Shaper = std::function<TableShape(const StreamTraits&)>;

  TableSink(std::unique_ptr<TableWriter> writer, Shaper shape)
      : writer_(std::move(writer)), shape_(std::move(shape)) {}

  void recover(const Recovery& recovery) override { writer_->recover(recovery); }
  void open(const StreamTraits& traits) override { writer_->open(shape_(traits), traits); }
  void dry_run(const tidemark::detail::DryRun& context) override {
    writer_->dry_run(context, shape_(context.traits));
  }

  void encode(const Elements<T>& elements, std::string& encoded) const override {
    Encoder changes;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if constexpr (whole_rows) {
        writer_->encode(elements.value(i), elements.stamp(i), changes);
      } else {
        Row row;
        append_to_row(elements.value(i), row);
        writer_->encode(row, elements.stamp(i), changes);
      }
    }
    encoded += changes.bytes();
  }

  void write(const Elements<T>& /*elements*/, std::string_view encoded) override { writer_->write(encoded); }
  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override { return writer_->cut(checkpoint); }
  void commit() override { writer_->commit(); }

 private:
  std::unique_ptr<TableWriter> writer_;
  Shaper shape_;
};

}  // namespace tidemark::sinks::detail
