#include "arrow_stream.hpp"

#include <fmt/core.h>

#include <system_error>

#include "tidemark/error.hpp"

namespace tidemark::python {
namespace {

constexpr const char* capsule_name = "arrow_array_stream";

}  // namespace

nb::capsule to_capsule(std::unique_ptr<OwnedStream> stream) {
  const auto destroy = [](void* held) noexcept {
    delete static_cast<OwnedStream*>(static_cast<ArrowArrayStream*>(held));
  };
  return {static_cast<ArrowArrayStream*>(stream.release()), capsule_name, destroy};
}

BatchReader::BatchReader(nb::handle frame) : type_(open(frame)) {
  if (type_.storage != io::detail::arrow::DataType::Storage::record)
    throw InvalidPipeline("the data is a single column; give a frame or a table, whose columns have names");
}

io::detail::arrow::DataType BatchReader::open(nb::handle frame) {
  const nb::object capsule = frame.attr("__arrow_c_stream__")();
  auto* const given = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name));
  if (given == nullptr) throw nb::python_error();
  if (given->release == nullptr)
    throw InvalidPipeline("the frame's stream has been read already; give a new one");
  static_cast<ArrowArrayStream&>(stream_) = *given;
  given->release = nullptr;

  io::detail::arrow::Owned<ArrowSchema> schema;
  check(stream_.get_schema(&stream_, &schema));
  return io::detail::arrow::DataType(schema);
}

std::shared_ptr<const OwnedBatch> BatchReader::next() {
  auto batch = std::make_shared<OwnedBatch>();
  check(stream_.get_next(&stream_, batch.get()));
  return batch->release != nullptr ? batch : nullptr;
}

void BatchReader::check(int status) {
  if (status == 0) return;
  const char* const cause = stream_.get_last_error(&stream_);
  throw Error(fmt::format("cannot read the frame: {}",
                          cause != nullptr ? cause : std::generic_category().message(status)));
}

}  // namespace tidemark::python
