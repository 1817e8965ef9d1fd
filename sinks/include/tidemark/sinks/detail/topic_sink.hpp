#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tidemark/detail/capabilities.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/detail/column_types.hpp"

namespace tidemark::sinks::detail {

/// What is known of a topic's elements before the first.
struct TopicShape {
  std::vector<OutputColumn> columns;
  std::vector<MaybeType> types;  ///< By position in the row, as far as they are known.
  bool has_own_key = false;
  StreamTraits traits;
};

struct TopicElement {
  const Row& row;
  const Value& key;  ///< Its own, which serves unless the options name key columns.
  Stamp stamp;
  std::uint64_t step = 0;
};

/// Calls a function with each of some elements, in order.
using TopicElements = std::function<void(const std::function<void(const TopicElement&)>&)>;

[[nodiscard]] inline TopicElements topic_elements(const Elements<Row>& rows) {
  return [&rows](const auto& visit) {
    for (std::size_t i = 0; i < rows.size(); ++i) visit({rows.value(i), {}, rows.stamp(i), rows.step(i)});
  };
}

/// A sink of messages before the element type is known. Its members are called as a `Sink`'s are.
class TopicWriter {
 public:
  virtual ~TopicWriter() = default;

  [[nodiscard]] virtual std::any destination() const = 0;
  virtual void recover(const Recovery& recovery) = 0;
  virtual void dry_run(const Recovery& recovery) = 0;

  /// Throws `InvalidPipeline` if the options do not suit the shape.
  virtual void open(const TopicShape& shape) = 0;

  virtual void encode(const TopicElements& elements, std::string& encoded) const = 0;
  virtual void write(const TopicElements& elements, std::string_view encoded) = 0;
  virtual std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) = 0;
  virtual void flush() = 0;
};

struct DefaultKey {
  template <class T>
  Value operator()(const T& element) const {
    if constexpr (io::detail::is_a<T, Keyed>) {
      return to_value(element.key);
    } else {
      return {};
    }
  }
};

template <class T>
class WriterSink : public Sink<T>,
                   public tidemark::detail::DryRunSink,
                   public tidemark::detail::SinkWithDestination {
 public:
  explicit WriterSink(std::unique_ptr<TopicWriter> writer) : writer_(std::move(writer)) {}

  std::any destination() const override { return writer_->destination(); }
  void recover(const Recovery& recovery) override { writer_->recover(recovery); }
  void dry_run(const tidemark::detail::DryRun& context) override { writer_->dry_run(context.recovery); }
  void open(const StreamTraits& traits) override { writer_->open(shape_for(traits)); }

  void encode(const Elements<T>& elements, std::string& encoded) const override {
    writer_->encode(elements_of(elements), encoded);
  }

  void write(const Elements<T>& elements, std::string_view encoded) override {
    writer_->write(elements_of(elements), encoded);
  }

  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override { return writer_->cut(checkpoint); }
  void prepare() override { writer_->flush(); }

 private:
  [[nodiscard]] virtual TopicShape shape_for(const StreamTraits& traits) const = 0;
  [[nodiscard]] virtual TopicElements elements_of(const Elements<T>& elements) const = 0;

  std::unique_ptr<TopicWriter> writer_;
};

template <class T, class KeyOf>
class TopicSink final : public WriterSink<T> {
 public:
  TopicSink(std::unique_ptr<TopicWriter> writer, std::vector<std::string> names, KeyOf key_of)
      : WriterSink<T>(std::move(writer)), names_(std::move(names)), key_of_(std::move(key_of)) {}

 private:
  TopicShape shape_for(const StreamTraits& traits) const override {
    TopicShape shape{.columns = columns_of<T>(traits, names_),
                     .has_own_key = io::detail::is_a<T, Keyed> || !std::same_as<KeyOf, DefaultKey>,
                     .traits = traits};
    append_types<T>(shape.types);
    return shape;
  }

  TopicElements elements_of(const Elements<T>& elements) const override {
    return [this, &elements](const auto& visit) {
      Row row;
      for (std::size_t i = 0; i < elements.size(); ++i) {
        row.clear();
        append_to_row(elements.value(i), row);
        visit({row, to_value(std::invoke(key_of_, elements.value(i))), elements.stamp(i), elements.step(i)});
      }
    };
  }

  std::vector<std::string> names_;
  KeyOf key_of_;
};

}  // namespace tidemark::sinks::detail
