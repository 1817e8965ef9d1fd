#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

// Python's objects on the engine's threads.
//
// Those threads take the interpreter's lock to call a user's function, and to let go of a frame's memory. So
// whoever holds that lock must wait for none of them, and whoever holds a mutex must not ask for that lock.

namespace tidemark::python {

namespace nb = nanobind;

/// Any thread may copy and drop it. Using the object needs the interpreter's lock.
using SharedObject = std::shared_ptr<const nb::object>;

[[nodiscard]] inline SharedObject share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* last) {
            if (const nb::gil_scoped_acquire lock; lock) delete last;
          }};
}

/// An exception of Python's on its way through the engine, which adds the step and the record.
class Raised : public std::runtime_error {
 public:
  explicit Raised(nb::handle exception, const char* remark = "")
      : std::runtime_error(std::string(nb::inst_name(exception).c_str()) + remark),
        exception_(share(nb::borrow(exception))) {}

  [[nodiscard]] const nb::object& exception() const { return *exception_; }

 private:
  SharedObject exception_;
};

/// Returns `call()`, for which it takes the interpreter's lock. What Python raises is thrown as `Raised`.
template <class Call>
auto in_python(const Call& call, const char* remark = "") {
  const nb::gil_scoped_acquire lock;
  try {
    return call();
  } catch (const nb::python_error& error) {
    throw Raised(error.value(), remark);
  }
}

/// Throws the `nb::python_error` of a new exception.
[[noreturn]] inline void throw_python(PyObject* type, const std::string& message) {
  PyErr_SetString(type, message.c_str());
  throw nb::python_error();
}

/// Takes a new reference from Python's C API, or throws what that has raised.
[[nodiscard]] inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace tidemark::python
