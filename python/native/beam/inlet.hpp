#pragma once

#include <string_view>

#include "beam/outlets.hpp"
#include "beam/receiver.hpp"

namespace tidemark::python::beam {

/// How an inlet makes an element. Each function takes bytes.
struct Decoding {
  nb::object key;  ///< `None` if all of an element is its value.
  nb::object value;
};

/// Sends each of the packed inputs to the receivers, and marks in `outlets` where its outputs end. It needs
/// the interpreter's lock.
void feed(std::string_view inputs, const Decoding& decoding, const Receivers& receivers, Outlets& outlets);

}  // namespace tidemark::python::beam
