#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/detail/capabilities.hpp"
#include "tidemark/io/to_row.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/detail/column_types.hpp"
#include "tidemark/sinks/output_options.hpp"

// Output that cannot grow a line at a time: Parquet, objects, and the many files of a folder. It is written
// in parts, each of which is a whole file.

namespace tidemark::sinks::detail {

[[nodiscard]] inline bool is_folder(std::string_view path) { return path.ends_with('/'); }

/// `options` are those of `options_for_path`. Throws `InvalidPipeline` if one does not suit the path.
[[nodiscard]] bool needs_parts(const std::string& path, const WriteOptions& options,
                               const OutputOptions& output);

/// The most bytes that each of `levels` folders in `path` may have, with its slash.
[[nodiscard]] std::size_t room_for_folder(std::string_view path, std::size_t levels);

/// Throws `BadInput` if the folder of this value would need more.
void check_folder(std::string_view name, const Value& value, std::size_t room);

/// What the rows of an output hold.
struct PartColumns {
  std::vector<OutputColumn> columns;
  std::vector<MaybeType> types;  ///< By position, as far as they are known.
  bool are_lines = false;        ///< A row's only value is a line, to be written as it is.
};

/// Calls its argument with each row of a batch.
using EachRow = std::function<void(const std::function<void(const Row&, const Stamp&)>&)>;

/// A sink but for the type of its elements.
class PartOutput : public SinkBase, public tidemark::detail::TimedSink {
 public:
  /// Comes before `open`. Throws `InvalidPipeline` if they do not suit the options.
  virtual void set_columns(const PartColumns& columns) = 0;

  /// In place of `recover`. Its `open` then changes nothing: see `DryRunSink`.
  virtual void begin_dry_run(const Recovery& recovery) = 0;

  virtual void encode(const EachRow& rows, std::string& encoded) const = 0;
  virtual void write(const EachRow& rows, std::string_view encoded) = 0;
};

[[nodiscard]] std::unique_ptr<PartOutput> part_output(const std::string& path, const WriteOptions& options,
                                                      const OutputOptions& output);

/// Leaves it to a derived class to make rows of its elements, and to set their columns.
template <class T>
class PartSink : public Sink<T>, public tidemark::detail::TimedSink, public tidemark::detail::DryRunSink {
 public:
  PartSink(const std::string& path, const WriteOptions& options, const OutputOptions& output)
      : output_(part_output(path, options, output)) {}

  void recover(const Recovery& recovery) override { output_->recover(recovery); }
  void open(const StreamTraits& traits) override { output_->open(traits); }
  void dry_run(const tidemark::detail::DryRun& context) override {
    output_->begin_dry_run(context.recovery);
    this->open(context.traits);
  }
  void encode(const Elements<T>& elements, std::string& encoded) const override {
    output_->encode(rows_of(elements), encoded);
  }
  void write(const Elements<T>& elements, std::string_view encoded) override {
    output_->write(rows_of(elements), encoded);
  }
  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override { return output_->cut(checkpoint); }
  void prepare() override { output_->prepare(); }
  void commit() override { output_->commit(); }

  [[nodiscard]] bool follows_watermark() const override { return output_->follows_watermark(); }
  void see_watermarks(std::span<const Timestamp> watermarks) override { output_->see_watermarks(watermarks); }
  [[nodiscard]] Timestamp next_cut() const override { return output_->next_cut(); }

 protected:
  void set_columns(const PartColumns& columns) { output_->set_columns(columns); }

 private:
  [[nodiscard]] virtual EachRow rows_of(const Elements<T>& elements) const = 0;

  std::unique_ptr<PartOutput> output_;
};

template <class T>
class ColumnPartSink final : public PartSink<T> {
 public:
  ColumnPartSink(const std::string& path, const WriteOptions& options, const OutputOptions& output,
                 std::vector<std::string> names)
      : PartSink<T>(path, options, output), names_(std::move(names)) {}

  void open(const StreamTraits& traits) override {
    PartColumns columns{columns_of<T>(traits, names_)};
    append_types<T>(columns.types);
    this->set_columns(columns);
    PartSink<T>::open(traits);
  }

 private:
  [[nodiscard]] EachRow rows_of(const Elements<T>& elements) const override {
    return [&elements](const auto& use) {
      Row row;
      for (std::size_t i = 0; i < elements.size(); ++i) {
        row.clear();
        append_to_row(elements.value(i), row);
        use(row, elements.stamp(i));
      }
    };
  }

  std::vector<std::string> names_;
};

template <class T, class Formatter>
class LinePartSink final : public PartSink<T> {
 public:
  LinePartSink(const std::string& path, const WriteOptions& options, const OutputOptions& output,
               Formatter formatter)
      : PartSink<T>(path, options, output), formatter_(std::move(formatter)) {
    this->set_columns({.columns = {{"line"}}, .are_lines = true});
  }

 private:
  [[nodiscard]] EachRow rows_of(const Elements<T>& elements) const override {
    return [this, &elements](const auto& use) {
      std::string line;
      for (std::size_t i = 0; i < elements.size(); ++i) {
        if constexpr (std::invocable<const Formatter&, const T&, const Stamp&>) {
          line = std::invoke(formatter_, elements.value(i), elements.stamp(i));
        } else {
          line = std::invoke(formatter_, elements.value(i));
        }
        use({Value::text(line)}, elements.stamp(i));
      }
    };
  }

  Formatter formatter_;
};

}  // namespace tidemark::sinks::detail
