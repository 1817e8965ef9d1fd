#include "beam/outlets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace tidemark::python::beam {
namespace {

/// With more keys than this, the table would cost more in cache misses than it saves.
constexpr std::size_t most_lifted_keys = 100'000;

std::pair<nb::object, nb::object> key_and_value_of(nb::handle element) {
  const nb::object parts = nb::steal(PySequence_Tuple(element.ptr()));
  if (parts.is_valid() && PyTuple_Size(parts.ptr()) == 2)
    return {nb::borrow(PyTuple_GetItem(parts.ptr(), 0)), nb::borrow(PyTuple_GetItem(parts.ptr(), 1))};
  if (!parts.is_valid() && PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
  PyErr_Clear();
  throw_python(PyExc_TypeError,
               fmt::format("the next step takes pairs of a key and a value, and this {} is not one",
                           nb::inst_name(element).c_str()));
}

/// Not that of a subclass, such as `bool`, nor one beyond 64 bits.
std::optional<DatumView> plain_number_of(nb::handle value) {
  if (PyFloat_CheckExact(value.ptr())) return PyFloat_AsDouble(value.ptr());
  if (!PyLong_CheckExact(value.ptr())) return std::nullopt;
  int overflow = 0;
  const std::int64_t whole = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  return overflow == 0 ? std::optional<DatumView>{whole} : std::nullopt;
}

/// An element's key and value, with the objects whose bytes those are.
class EncodedElement {
 public:
  EncodedElement(const Encoding& encoding, nb::object element) {
    if (!encoding.key.is_none()) {
      auto [first, second] = key_and_value_of(element);
      key_bytes_ = encoding.key(first);
      key = view_of(key_bytes_);
      element = std::move(second);
    }
    if (encoding.value.is_none()) return;
    if (const auto number = encoding.leaves_numbers ? plain_number_of(element) : std::nullopt) {
      value = *number;
    } else {
      value_bytes_ = encoding.value(element);
      value = view_of(value_bytes_);
    }
  }

  std::string_view key;
  DatumView value = std::int64_t{0};

 private:
  nb::object key_bytes_;
  nb::object value_bytes_;
};

/// Python lets an element have any time, even one after the global window.
Timestamp time_of_micros(std::int64_t micros) {
  const auto time = std::chrono::floor<Duration>(std::chrono::microseconds{micros});
  return std::clamp(Timestamp{time}, min_time, end_of_global_window);
}

}  // namespace

void LiftedCombiner::add(std::string_view key, const DatumView& value, Timestamp time, Packer& out) {
  const auto found = by_key_.find(key);
  const auto* whole = std::get_if<std::int64_t>(&value);
  if (found != by_key_.end()) {
    Total& total = *found->second;
    const std::int64_t itself = arithmetic_ == Arithmetic::count ? 1 : 0;
    if (whole != nullptr && total.number && accumulate(arithmetic_, *total.number, *whole + itself)) return;
    // The key's values keep their order.
    write(total, out);
  }
  if (whole == nullptr) {
    out.add({key, value, outlet_, {.time = time}});
  } else if (found != by_key_.end()) {
    found->second->number = *whole;
  } else {
    if (totals_.size() == most_lifted_keys) flush(out);
    Total& total = totals_.emplace_back(Total{std::string(key), time, *whole});
    by_key_.emplace(total.key, &total);
  }
}

void LiftedCombiner::flush(Packer& out) {
  for (Total& total : totals_) write(total, out);
  by_key_.clear();
  totals_.clear();
}

void LiftedCombiner::write(Total& total, Packer& out) const {
  if (const auto number = std::exchange(total.number, std::nullopt))
    out.add({total.key, *number, outlet_, {.time = total.time}});
}

class Outlet final : public Receiver {
 public:
  Outlet(std::size_t number, Encoding encoding, std::optional<Arithmetic> lifted,
         std::shared_ptr<Packer> packed)
      : number_(number), encoding_(std::move(encoding)), packed_(std::move(packed)) {
    if (lifted) combiner_.emplace(*lifted, number);
  }

  void receive(nb::handle value, const WindowedAs& as) override {
    const EncodedElement element{encoding_, nb::borrow(value)};
    const Timestamp time = time_of_micros(as.micros);
    if (combiner_) {
      combiner_->add(element.key, element.value, time, *packed_);
    } else {
      packed_->add(
          {element.key, element.value, number_, {.time = time, .window = as.window, .pane = as.pane}});
    }
  }

  void flush() {
    if (combiner_) combiner_->flush(*packed_);
  }

 private:
  std::size_t number_;
  Encoding encoding_;
  std::optional<LiftedCombiner> combiner_;
  std::shared_ptr<Packer> packed_;
};

std::shared_ptr<Receiver> Outlets::add(Encoding encoding, std::optional<Arithmetic> lifted) {
  return outlets_.emplace_back(
      std::make_shared<Outlet>(outlets_.size(), std::move(encoding), lifted, packed_));
}

nb::bytes Outlets::take() {
  for (const auto& outlet : outlets_) outlet->flush();
  nb::bytes taken = bytes_to_python(packed_->bytes());
  packed_->clear();
  return taken;
}

}  // namespace tidemark::python::beam
