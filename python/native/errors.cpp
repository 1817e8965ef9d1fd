#include <fmt/core.h>
#include <fmt/ranges.h>

#include <exception>

#include "bindings.hpp"
#include "tidemark/jobs/mistake.hpp"
#include "values.hpp"

// The engine's exceptions as those of `tidemark._errors`, with options named as arguments.

namespace tidemark::python {
namespace {

nb::object message_of(const std::string& text) {
  return message_to_python(jobs::in_terms_of(jobs::JobFile{.has_arguments = true}, text));
}

void set_error(const char* type, const std::string& message) {
  PyErr_SetObject(nb::module_::import_("tidemark._errors").attr(type).ptr(), message_of(message).ptr());
}

/// A user's own exception comes out as it was raised, with a note of where that was.
void set_failure(const StepFailed& failure) try {
  std::rethrow_if_nested(failure);
  set_error("Error", failure.what());
} catch (const Raised& raised) {
  const nb::object& exception = raised.exception();
  exception.attr("add_note")(message_to_python(fmt::format("tidemark: {}", failure.what())));
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
} catch (...) {
  set_error("Error", failure.what());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const jobs::InvalidJob& error) {
  set_error("JobError", fmt::to_string(fmt::join(error.lines(), "\n")));
} catch (const StateMismatch& error) {
  set_error("JobError", fmt::format(R"({} (reset_step="{}"))", error.what(), error.step()));
} catch (const InvalidPipeline& error) {
  set_error("JobError", error.what());
} catch (const BadInput& error) {
  set_error("BadRecordError",
            fmt::format(R"({} (with on_bad="skip", its source goes on without such records))", error.what()));
} catch (const StepFailed& error) {
  set_failure(error);
} catch (const Interrupted& error) {
  PyErr_SetObject(PyExc_KeyboardInterrupt, message_of(error.what()).ptr());
} catch (const Error& error) {
  set_error("Error", error.what());
}

}  // namespace

void bind_errors() { nb::register_exception_translator(translate); }

}  // namespace tidemark::python
