#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "objects.hpp"
#include "tidemark/io/detail/zone.hpp"
#include "tidemark/io/value.hpp"

// Values as Python's objects, and back. All of this needs the interpreter's lock.

namespace tidemark::python {

[[nodiscard]] nb::object to_python(const Value& value);

/// Bytes that are not UTF-8 are spelled out.
[[nodiscard]] nb::object message_to_python(std::string_view text);

/// A `datetime` without a zone is on the clocks of `zone`. Raises `TypeError` for what no value can stand
/// for.
[[nodiscard]] Value from_python(nb::handle object, const io::detail::Zone& zone);

/// Converts an object that must be a mapping.
[[nodiscard]] Value record_from_python(nb::handle object, const io::detail::Zone& zone);

/// Makes dicts of records, which share their keys as long as the records have the same fields.
class DictMaker {
 public:
  [[nodiscard]] nb::dict operator()(const Value& record);

 private:
  std::vector<std::pair<std::string, nb::object>> keys_;
};

}  // namespace tidemark::python
