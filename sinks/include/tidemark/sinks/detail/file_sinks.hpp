#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/detail/capabilities.hpp"
#include "tidemark/io/detail/row_formatter.hpp"
#include "tidemark/io/to_row.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/detail/line_output.hpp"

namespace tidemark::sinks::detail {

/// Writes what `encode` gave to a path.
template <class T>
class FileSink : public Sink<T>, public tidemark::detail::DryRunSink {
 public:
  FileSink(std::string path, WriteOptions options) : path_(std::move(path)), options_(std::move(options)) {}

  void recover(const Recovery& recovery) override {
    complete_commit(path_, options_, recovery);
    recovery_ = recovery;
  }

  void open(const StreamTraits& traits) override {
    if (!output_) output_ = open_lines(path_, options_, std::exchange(recovery_, {}), traits.endless);
  }

  void dry_run(const tidemark::detail::DryRun& context) override {
    output_ = dry_run_lines(path_, options_, context.recovery, context.traits.endless);
    this->open(context.traits);
  }

  [[nodiscard]] bool writes_promptly() const override { return output_->writes_promptly(); }
  void write(const Elements<T>& /*elements*/, std::string_view encoded) override { output_->write(encoded); }
  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override { return output_->cut(checkpoint); }
  void prepare() override { output_->prepare(); }
  void commit() override { output_->commit(); }

 protected:
  LineOutput& output() { return *output_; }
  const WriteOptions& options() const { return options_; }

 private:
  std::string path_;
  WriteOptions options_;
  std::optional<Recovery> recovery_;  // Until it is opened.
  std::unique_ptr<LineOutput> output_;
};

template <class T>
class ColumnSink final : public FileSink<T> {
 public:
  ColumnSink(const std::string& path, const WriteOptions& options, std::vector<std::string> names)
      : FileSink<T>(path, options_for_path(path, options)), names_(std::move(names)) {}

  void open(const StreamTraits& traits) override {
    formatter_ = std::make_unique<RowFormatter>(columns_of<T>(traits, names_), this->options());
    FileSink<T>::open(traits);
    this->output().set_heading({formatter_->header()});
  }

  void encode(const Elements<T>& elements, std::string& encoded) const override {
    Row row;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      row.clear();
      append_to_row(elements.value(i), row);
      formatter_->append(encoded, row, elements.stamp(i));
    }
  }

 private:
  std::vector<std::string> names_;
  std::unique_ptr<RowFormatter> formatter_;
};

template <class T, class Formatter>
class LineSink final : public FileSink<T> {
 public:
  LineSink(std::string path, Formatter formatter, const Rolling& roll)
      : FileSink<T>(std::move(path), {.roll = roll}), formatter_(std::move(formatter)) {}

  void encode(const Elements<T>& elements, std::string& encoded) const override {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if constexpr (std::invocable<const Formatter&, const T&, const Stamp&>) {
        encoded += std::invoke(formatter_, elements.value(i), elements.stamp(i));
      } else {
        encoded += std::invoke(formatter_, elements.value(i));
      }
      encoded += '\n';
    }
  }

 private:
  Formatter formatter_;
};

}  // namespace tidemark::sinks::detail
