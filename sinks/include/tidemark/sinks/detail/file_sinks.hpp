#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/io/row_formatter.hpp"
#include "tidemark/io/to_row.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/detail/output.hpp"

namespace tidemark::io::detail {

/// Writes what `encode` gave to a path.
template <class T>
class FileSink : public Sink<T> {
 public:
  explicit FileSink(std::string path) : path_(std::move(path)) {}

  void open(const StreamTraits& /*traits*/) override { output_ = open_output(path_); }
  void write(const Elements<T>& /*elements*/, std::string_view encoded) override { output_->write(encoded); }
  void prepare() override { output_->prepare(); }
  void commit() override { output_->commit(); }

 protected:
  Output& output() { return *output_; }

 private:
  std::string path_;
  std::unique_ptr<Output> output_;
};

template <class T>
class ColumnSink final : public FileSink<T> {
 public:
  ColumnSink(const std::string& path, const WriteOptions& options, std::vector<std::string> names)
      : FileSink<T>(path), options_(options_for_path(path, options)), names_(std::move(names)) {}

  void open(const StreamTraits& traits) override {
    formatter_ = std::make_unique<RowFormatter>(columns_of<T>(traits, names_), options_);
    FileSink<T>::open(traits);
    this->output().write(formatter_->header());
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
  WriteOptions options_;
  std::vector<std::string> names_;
  std::unique_ptr<RowFormatter> formatter_;
};

template <class T, class Formatter>
class LineSink final : public FileSink<T> {
 public:
  LineSink(std::string path, Formatter formatter)
      : FileSink<T>(std::move(path)), formatter_(std::move(formatter)) {}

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

}  // namespace tidemark::io::detail
