#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tidemark/detail/rehearsable.hpp"
#include "tidemark/io/to_row.hpp"
#include "tidemark/sink.hpp"

namespace tidemark::io::detail {

/// A sink of messages before the element type is known. Its members are called as a `Sink`'s are.
class TopicWriter {
 public:
  virtual ~TopicWriter() = default;

  /// Comes before `open`. Throws `InvalidPipeline` if the options do not suit the columns.
  virtual void set_columns(std::vector<Column> columns) = 0;

  virtual void recover(const Recovery& recovery) = 0;
  virtual void open() = 0;
  virtual void rehearse(const Recovery& recovery) = 0;

  /// Appends one message. `key` serves unless the options name key columns.
  virtual void encode(const Row& row, const Stamp& stamp, const Value& key, std::string& encoded) const = 0;

  virtual void write(std::string_view encoded) = 0;
  virtual std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) = 0;
  virtual void flush() = 0;
};

struct DefaultKey {
  template <class T>
  Value operator()(const T& element) const {
    if constexpr (is_a<T, Keyed>) {
      return to_value(element.key);
    } else {
      return {};
    }
  }
};

template <class T>
class WriterSink : public Sink<T>, public tidemark::detail::Rehearsable {
 public:
  explicit WriterSink(std::unique_ptr<TopicWriter> writer) : writer_(std::move(writer)) {}

  void recover(const Recovery& recovery) override { writer_->recover(recovery); }
  void open(const StreamTraits& /*traits*/) override { writer_->open(); }
  void rehearse(const tidemark::detail::Rehearsal& rehearsal) override {
    writer_->rehearse(rehearsal.recovery);
  }
  void write(const Elements<T>& /*elements*/, std::string_view encoded) override { writer_->write(encoded); }
  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override { return writer_->cut(checkpoint); }
  void prepare() override { writer_->flush(); }

 protected:
  TopicWriter& writer() const { return *writer_; }

 private:
  std::unique_ptr<TopicWriter> writer_;
};

template <class T, class KeyOf>
class TopicSink final : public WriterSink<T> {
 public:
  TopicSink(std::unique_ptr<TopicWriter> writer, std::vector<std::string> names, KeyOf key_of)
      : WriterSink<T>(std::move(writer)), names_(std::move(names)), key_of_(std::move(key_of)) {}

  void open(const StreamTraits& traits) override {
    this->writer().set_columns(columns_of<T>(traits, names_));
    WriterSink<T>::open(traits);
  }

  void encode(const Elements<T>& elements, std::string& encoded) const override {
    Row row;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      row.clear();
      append_to_row(elements.value(i), row);
      const Value key = to_value(std::invoke(key_of_, elements.value(i)));
      this->writer().encode(row, elements.stamp(i), key, encoded);
    }
  }

 private:
  std::vector<std::string> names_;
  KeyOf key_of_;
};

}  // namespace tidemark::io::detail
