#include "input_queue.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <iterator>

#include "bindings.hpp"
#include "tidemark/error.hpp"
#include "values.hpp"

namespace tidemark::python {
namespace {

constexpr std::size_t most_queued_records = 16'384;
constexpr std::size_t most_queued_batches = 4;

}  // namespace

InputQueue::InputQueue(Description description, nb::handle frame, nb::object start)
    : description_(std::move(description)), start_(std::move(start)) {
  if (frame.is_none()) return;
  reader_ = std::make_shared<BatchReader>(frame);
  type_ = reader_->type();
}

bool InputQueue::push(const nb::iterable& records) {
  std::vector<Value> values;
  for (const nb::handle record : records) values.push_back(record_from_python(record, zone_));
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::move(values, std::back_inserter(records_));
    wake_reader();
    if (has_ended_ || has_room()) return !has_ended_;
  }
  const nb::gil_scoped_release unlocked;
  return wait_for_room();
}

bool InputQueue::push_next_batch() {
  const std::shared_ptr<BatchReader> reader = reader_;
  if (!reader) return false;
  const nb::gil_scoped_release unlocked;
  try {
    const std::shared_ptr<const OwnedBatch> batch = reader->next();
    if (!batch) return false;
    const std::scoped_lock lock(mutex_);
    if (batch->length > 0) batches_.push_back(batch);
    wake_reader();
  } catch (const Error&) {
    finish(std::current_exception());
  }
  return wait_for_room();
}

void InputQueue::end(nb::handle exception) {
  finish(exception.is_none() ? nullptr : std::make_exception_ptr(Raised(exception)));
}

void InputQueue::close() {
  finish(std::make_exception_ptr(Interrupted("the run was given up")));
  std::shared_ptr<BatchReader> reader = std::move(reader_);
  start_.reset();
  // A library may wait for threads of its own as it lets go of a stream.
  const nb::gil_scoped_release unlocked;
  reader.reset();
}

void InputQueue::open(const io::detail::Zone& zone) {
  in_python([&] {
    zone_ = zone;
    if (const nb::object start = std::move(start_); start.is_valid()) start();
  });
}

std::optional<InputQueue::Slice> InputQueue::take(std::size_t most, const std::function<void()>& wake) {
  const std::scoped_lock lock(mutex_);
  Slice slice;
  if (!batches_.empty()) {
    slice = {.batch = batches_.front(), .first = taken_};
    slice.size = std::min<std::size_t>(most, slice.batch->length - taken_);
    taken_ += static_cast<std::int64_t>(slice.size);
    if (taken_ == slice.batch->length) {
      batches_.pop_front();
      taken_ = 0;
    }
  } else if (!records_.empty()) {
    slice.size = std::min(most, records_.size());
    const auto end = records_.begin() + static_cast<std::ptrdiff_t>(slice.size);
    slice.records.assign(std::make_move_iterator(records_.begin()), std::make_move_iterator(end));
    records_.erase(records_.begin(), end);
  } else if (has_ended_) {
    if (failure_) std::rethrow_exception(failure_);
    return std::nullopt;
  } else {
    wake_ = wake;
  }
  if (has_room()) room_.notify_one();
  return slice;
}

void InputQueue::forget_reader() {
  const std::scoped_lock lock(mutex_);
  wake_ = nullptr;
}

bool InputQueue::has_room() const {
  return records_.size() < most_queued_records && batches_.size() < most_queued_batches;
}

bool InputQueue::wait_for_room() {
  std::unique_lock lock(mutex_);
  room_.wait(lock, [this] { return has_ended_ || has_room(); });
  return !has_ended_;
}

void InputQueue::finish(std::exception_ptr failure) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_ended_, true)) std::swap(failure_, failure);
  wake_reader();
  room_.notify_all();
}

void InputQueue::wake_reader() {
  if (const std::function<void()> wake = std::exchange(wake_, nullptr)) wake();
}

void bind_input_queues(nb::module_& module) {
  const auto make = [](InputQueue* queue, std::string name, nb::handle frame, nb::object start,
                       bool has_writer, std::optional<std::int64_t> size) {
    std::construct_at(queue, InputQueue::Description{std::move(name), has_writer, size}, frame,
                      std::move(start));
  };
  nb::class_<InputQueue>(module, "InputQueue")
      .def("__init__", make, nb::arg("name"), nb::arg("frame").none(), nb::arg("start"),
           nb::arg("has_writer"), nb::arg("size").none())
      .def("push", &InputQueue::push)
      .def("push_next_batch", &InputQueue::push_next_batch)
      .def("end", &InputQueue::end, nb::arg("exception").none())
      .def("close", &InputQueue::close);
}

}  // namespace tidemark::python
