#pragma once

#include <boost/endian/conversion.hpp>

#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "registry/client.hpp"
#include "serialize/coercion.hpp"
#include "serialize/derived_schema.hpp"
#include "tidemark/io/detail/varint.hpp"
#include "tidemark/io/format.hpp"

namespace tidemark::io::detail::serialize {

/// What a schema is asked to accept.
struct Terms {
  Coercion coercion;
  std::set<std::string, std::less<>> optional;  ///< See `RecordTraits`.
  Fit in_unions = Fit::as_text;                 ///< The most by which a value may differ from its branch.
};

/// Writes records in one schema. For one thread at a time.
class RecordWriter {
 public:
  virtual ~RecordWriter() = default;

  /// The full name of the record or the message type.
  [[nodiscard]] virtual std::string type_name() const = 0;

  /// Nothing unless the schema is one that was derived.
  [[nodiscard]] virtual std::optional<DerivedType> derived_type() const = 0;

  /// Returns the schema's id.
  [[nodiscard]] virtual std::int32_t register_in(registry::Client& client,
                                                 const std::string& subject) const = 0;

  /// What goes before each record, if the schema has that id.
  [[nodiscard]] virtual std::string frame_for(std::int32_t id) const = 0;

  /// Returns false, having appended something of no use, if the schema cannot hold the record.
  [[nodiscard]] bool append(std::string& out, const Value& record, const Terms& terms);

  /// Why that was, while the record lasts: `the field "page.size" is "big", which is no long`.
  [[nodiscard]] std::string misfit() const;

 protected:
  virtual bool write_record(std::string& out, const Value& record) = 0;

  /// Whether an empty list is written as nothing at all.
  [[nodiscard]] virtual bool omits_empty_lists() const = 0;

  [[nodiscard]] const Terms& terms() const { return *terms_; }
  [[nodiscard]] const Coercion& coercion() const { return terms_->coercion; }
  [[nodiscard]] std::string_view column() const { return path_.empty() ? "" : path_.front(); }

  // `refuse` and `refuse_field` note why a record does not fit, and return false. The reason is worded only
  // on demand, because a union tries its branches in turn. The views must last as long as the schema or the
  // record.

  bool refuse(const Value& value, std::string_view type);
  bool refuse_field(std::string_view name, std::string_view fault);

  /// Returns whether a member for which the schema has no field may be left out, and else refuses it.
  bool pass_over(const Member& member);

  /// Returns what `write` does, and has it know which field it is in.
  template <class Write>
  bool within(std::string_view name, const Write& write) {
    path_.push_back(name);
    const bool fits = path_.size() <= max_nesting ? write() : refuse_field({}, "is nested too deeply");
    path_.pop_back();
    return fits;
  }

 private:
  struct Misfit {
    std::vector<std::string_view> path;
    Value value;
    std::string_view type;  // Empty if there is a fault.
    std::string_view fault;
  };

  const Terms* terms_ = nullptr;
  std::vector<std::string_view> path_;
  Misfit misfit_;
};

// The factories below throw `BadInput` if a registered schema is wrong, and `InvalidPipeline` if a given one
// is.

[[nodiscard]] std::unique_ptr<RecordWriter> avro_writer(const std::string& text);
[[nodiscard]] std::unique_ptr<RecordWriter> avro_writer(const registry::SchemaText& registered);
[[nodiscard]] std::unique_ptr<RecordWriter> protobuf_writer(const std::string& contents,
                                                            const std::string& message,
                                                            std::string_view flag);
[[nodiscard]] std::unique_ptr<RecordWriter> protobuf_writer(const registry::SchemaText& registered,
                                                            const std::string& message,
                                                            std::string_view flag);

// What the two encodings share.

template <std::unsigned_integral Bits>
void put_little_endian(std::string& out, Bits bits) {
  boost::endian::native_to_little_inplace(bits);
  out.append(reinterpret_cast<const char*>(&bits), sizeof bits);
}

}  // namespace tidemark::io::detail::serialize
