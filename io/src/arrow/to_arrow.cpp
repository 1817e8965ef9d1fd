#include "tidemark/io/detail/arrow/to_arrow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include "text/text.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/decimal.hpp"

namespace tidemark::io::detail::arrow {
namespace {

/// The children of an exported schema or array. One that the receiver has moved out has no `release`.
template <class Node>
struct ExportedChildren {
  explicit ExportedChildren(std::size_t count) : nodes(count) {
    for (Node& node : nodes) pointers.push_back(&node);
  }
  ExportedChildren(const ExportedChildren&) = delete;
  ExportedChildren& operator=(const ExportedChildren&) = delete;
  ~ExportedChildren() {
    for (Node& node : nodes) {
      if (node.release != nullptr) node.release(&node);
    }
  }

  std::vector<Node> nodes;
  std::vector<Node*> pointers;
};

struct ExportedSchema : ExportedChildren<ArrowSchema> {
  using ExportedChildren::ExportedChildren;

  std::string format;
  std::string name;
  std::string metadata;
};

struct ExportedArray : ExportedChildren<ArrowArray> {
  using ExportedChildren::ExportedChildren;

  std::vector<std::uint8_t> validity;
  std::vector<std::uint8_t> truths;
  std::vector<std::uint64_t> words;
  std::vector<std::int32_t> offsets;
  std::string bytes;
  std::shared_ptr<const Vector> shared;
  std::vector<const void*> buffers;
};

template <class Owner, class Node>
void hand_over(std::unique_ptr<Owner> owner, Node& out) {
  out.n_children = std::ssize(owner->pointers);
  out.children = owner->pointers.data();
  out.private_data = owner.release();
  out.release = [](Node* node) {
    const std::unique_ptr<Owner> released(static_cast<Owner*>(node->private_data));
    node->release = nullptr;
  };
}

std::string format_string_of(Storage storage, const ValueShape* shape) {
  switch (storage) {
    case Storage::boolean: return "b";
    case Storage::integer: return "l";
    case Storage::real: return "g";
    case Storage::decimal: return fmt::format("d:{},{}", decimal_precision, shape->scale);
    case Storage::time: return "tsm:UTC";
    case Storage::text:
    case Storage::json: return "u";
    case Storage::bytes: return "z";
    case Storage::list: return "+l";
    case Storage::object: break;
  }
  return "+s";
}

/// Marks text as JSON: a count of pairs, and then each key and value after its size.
std::string json_metadata() {
  std::string metadata;
  const auto append_count = [&](std::size_t count) {
    const auto bytes = std::bit_cast<std::array<char, 4>>(static_cast<std::int32_t>(count));
    metadata.append(bytes.data(), bytes.size());
  };
  append_count(2);
  for (const std::string_view text : {"ARROW:extension:name", "arrow.json", "ARROW:extension:metadata", ""}) {
    append_count(text.size());
    metadata += text;
  }
  return metadata;
}

void append_bit(std::vector<std::uint8_t>& bits, std::size_t index, bool bit) {
  if (index % 8 == 0) bits.push_back(0);
  if (bit) bits.back() |= static_cast<std::uint8_t>(1U << index % 8);
}

/// The number times ten to the `scale`, in two's complement.
__uint128_t unscaled_of(const Value& number, std::int64_t scale) {
  const Decimal decimal = Decimal::of(number);
  const std::string digits = decimal.plain();
  __uint128_t size = 0;
  for (const char c : digits) {
    if (is_digit(c)) size = 10 * size + static_cast<unsigned>(c - '0');
  }
  for (std::int64_t place = decimal.scale(); place < scale; ++place) size *= 10;
  return digits.starts_with('-') ? -size : size;
}

/// As `append_text`, which has nothing for a real that is not finite.
void append_spelled(std::string& out, const Value& value) {
  if (value.kind() != Value::Kind::real || std::isfinite(value.as_real())) {
    append_text(out, value);
  } else if (std::isnan(value.as_real())) {
    out += "NaN";
  } else {
    out += value.as_real() < 0 ? "-Infinity" : "Infinity";
  }
}

}  // namespace

ArrayBuilder::ArrayBuilder(std::string name, const ValueShape& shape)
    : name_(std::move(name)), shape_(&shape), storage_(shape.storage()) {
  if (storage_ == Storage::list) children_.emplace_back("element", shape.parts.front());
  if (storage_ != Storage::object) return;
  for (std::size_t i = 0; i < shape.parts.size(); ++i) children_.emplace_back(shape.names[i], shape.parts[i]);
}

ArrayBuilder::ArrayBuilder(std::vector<ArrayBuilder> columns) : children_(std::move(columns)) {}

bool ArrayBuilder::has_type_of(const ArrayBuilder& other) const {
  return name_ == other.name_ && storage_ == other.storage_ &&
         (storage_ != Storage::decimal || shape_->scale == other.shape_->scale) &&
         std::ranges::equal(children_, other.children_, &ArrayBuilder::has_type_of);
}

void ArrayBuilder::mark(bool is_valid) {
  append_bit(validity_, size_++, is_valid);
  if (!is_valid) ++nulls_;
}

std::size_t ArrayBuilder::append(const Value& value) {
  const bool is_valid = !value.is_null();
  mark(is_valid);
  switch (storage_) {
    case Storage::boolean: append_bit(truths_, size_ - 1, is_valid && value.as_boolean()); return 1;
    case Storage::integer:
    case Storage::time: words_.push_back(is_valid ? value.as_integer() : 0); return 8;
    case Storage::real:
      words_.push_back(is_valid ? std::bit_cast<std::uint64_t>(value.as_real()) : 0);
      return 8;
    case Storage::decimal: {
      const __uint128_t unscaled = is_valid ? unscaled_of(value, shape_->scale) : 0;
      const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(unscaled);
      words_.insert(words_.end(), halves.begin(), halves.end());
      return 16;
    }
    case Storage::text:
    case Storage::bytes:
    case Storage::json: return append_bytes(value);
    case Storage::list: return append_items(value);
    case Storage::object: break;
  }
  const auto members = is_valid ? value.as_object() : std::span<const Member>{};
  return append_members(children_, members, shape_->places_of(members));
}

void ArrayBuilder::assign(std::shared_ptr<const Vector> values) {
  using Kind = Value::Kind;
  const auto is_all = [&](Storage storage, Kind kind) {
    return storage_ == storage && values->holds_only(kind);
  };
  if (is_all(Storage::integer, Kind::integer) || is_all(Storage::real, Kind::real) ||
      is_all(Storage::time, Kind::time)) {
    size_ = values->size();
    shared_ = std::move(values);
  } else if (is_all(Storage::text, Kind::text) || is_all(Storage::text, Kind::cell)) {
    size_ = values->size();
    offsets_.reserve(size_ + 1);
    for (std::size_t row = 0; row < size_; ++row) end_at(bytes_.append(values->text(row)).size());
  } else {
    for (std::size_t row = 0; row < values->size(); ++row)
      values->with(row, [this](const Value& value) { append(value); });
  }
}

std::size_t ArrayBuilder::append_bytes(const Value& value) {
  const std::size_t start = bytes_.size();
  if (storage_ != Storage::json) {
    append_spelled(bytes_, value);
  } else if (!value.is_null()) {
    append_json(bytes_, value);
  }
  end_at(bytes_.size());
  return 4 + bytes_.size() - start;
}

std::size_t ArrayBuilder::append_items(const Value& value) {
  std::size_t added = 4;
  if (!value.is_null()) {
    for (const Value& item : value.as_list()) added += children_.front().append(item);
  }
  end_at(children_.front().size());
  return added;
}

void ArrayBuilder::end_at(std::size_t offset) {
  if (std::cmp_greater(offset, std::numeric_limits<std::int32_t>::max()))
    throw Error(fmt::format("a value of {} is over the 2 GB that a column can hold", in_quotes(name_)));
  offsets_.push_back(static_cast<std::int32_t>(offset));
}

std::size_t ArrayBuilder::append_members(std::span<ArrayBuilder> columns, std::span<const Member> members,
                                         const ValueShape::Places& places) {
  if (columns.empty()) return 0;
  std::size_t added = 0;
  const std::size_t before = columns.front().size();
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (places[i] != ValueShape::nowhere) added += columns[places[i]].append(members[i].value);
  }
  for (ArrayBuilder& column : columns) {
    if (column.size() == before) added += column.append({});
  }
  return added;
}

void ArrayBuilder::export_schema(ArrowSchema& out) const {
  constexpr std::int64_t nullable = 2;
  auto owner = std::make_unique<ExportedSchema>(children_.size());
  for (std::size_t i = 0; i < children_.size(); ++i) children_[i].export_schema(owner->nodes[i]);
  owner->format = format_string_of(storage_, shape_);
  owner->name = name_;
  out = {};
  out.format = owner->format.c_str();
  out.name = owner->name.c_str();
  out.flags = nullable;
  if (storage_ == Storage::json) {
    owner->metadata = json_metadata();
    out.metadata = owner->metadata.data();
  }
  hand_over(std::move(owner), out);
}

void ArrayBuilder::export_array(ArrowArray& out) {
  auto owner = std::make_unique<ExportedArray>(children_.size());
  for (std::size_t i = 0; i < children_.size(); ++i) children_[i].export_array(owner->nodes[i]);
  owner->validity = std::exchange(validity_, {});
  owner->truths = std::exchange(truths_, {});
  owner->words = std::exchange(words_, {});
  owner->offsets = std::exchange(offsets_, {0});
  owner->bytes = std::exchange(bytes_, {});
  owner->shared = std::exchange(shared_, nullptr);

  std::vector<const void*>& buffers = owner->buffers;
  buffers.push_back(owner->validity.data());
  switch (storage_) {
    case Storage::boolean: buffers.push_back(owner->truths.data()); break;
    case Storage::integer:
    case Storage::real:
    case Storage::decimal:
    case Storage::time:
      buffers.push_back(owner->shared ? static_cast<const void*>(owner->shared->words().data())
                                      : owner->words.data());
      break;
    case Storage::text:
    case Storage::bytes:
    case Storage::json:
      buffers.push_back(owner->offsets.data());
      buffers.push_back(owner->bytes.data());
      break;
    case Storage::list: buffers.push_back(owner->offsets.data()); break;
    case Storage::object: break;
  }
  out = {};
  out.length = static_cast<std::int64_t>(std::exchange(size_, 0));
  out.null_count = static_cast<std::int64_t>(std::exchange(nulls_, 0));
  out.n_buffers = std::ssize(buffers);
  out.buffers = buffers.data();
  hand_over(std::move(owner), out);
}

}  // namespace tidemark::io::detail::arrow
