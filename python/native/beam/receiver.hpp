#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "beam/element.hpp"

// Elements on their way through a stage, in Python's hands. All of it needs the interpreter's lock.

namespace tidemark::python::beam {

/// What a `WindowedValue` in one window has beside its value. No object is made for it until one is needed.
struct WindowedAs {
  std::int64_t micros = 0;
  Window window;
  Pane pane;
  nb::handle
      window_object;  ///< Null unless Python has made the window, which may then be finer than `window`.
};

class Receiver {
 public:
  Receiver() = default;
  Receiver(const Receiver&) = delete;
  Receiver(Receiver&&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  Receiver& operator=(Receiver&&) = delete;
  virtual ~Receiver() = default;

  virtual void receive(nb::handle value, const WindowedAs& as) = 0;
};

using Receivers = std::vector<std::shared_ptr<Receiver>>;

inline void send(const Receivers& receivers, nb::handle value, const WindowedAs& as) {
  for (const auto& receiver : receivers) receiver->receive(value, as);
}

/// For a name that is looked up in each element.
[[nodiscard]] inline nb::object interned(const char* name) {
  return checked(PyUnicode_InternFromString(name));
}

/// Turns a `WindowedAs` into Beam's objects and back, with the functions of `tidemark.beam._elements`.
class Converter {
 public:
  [[nodiscard]] nb::object window_of(const WindowedAs& as);
  [[nodiscard]] nb::object pane_info_of(const WindowedAs& as);
  [[nodiscard]] nb::object windowed(nb::handle value, const WindowedAs& as);

  /// Gives it a `WindowedValue`, once for each of its windows.
  void deliver(nb::handle windowed, Receiver& receiver);

 private:
  /// Neighbouring elements mostly have the same window, and the same pane.
  template <class T>
  struct Latest {
    nb::object object;
    T converted;
  };

  Latest<Window> made_window_;
  Latest<Pane> made_pane_;
  Latest<Window> read_window_;
  Latest<Pane> read_pane_;

  nb::module_ functions_ = nb::module_::import_("tidemark.beam._elements");
  nb::object window_from_ = functions_.attr("window_from");
  nb::object create_ = functions_.attr("windowed_value").attr("create");
  nb::object value_name_ = interned("value");
  nb::object time_name_ = interned("timestamp_micros");
  nb::object windows_name_ = interned("windows");
  nb::object pane_name_ = interned("pane_info");
};

/// Takes what one of Beam's operations gives.
class FromOperation {
 public:
  explicit FromOperation(std::shared_ptr<Receiver> receiver) : receiver_(std::move(receiver)) {}

  void process(nb::handle windowed) { converter_.deliver(windowed, *receiver_); }

 private:
  std::shared_ptr<Receiver> receiver_;
  Converter converter_;
};

/// Passes each element to Beam's operations, by a function that takes a `WindowedValue`.
class ToOperations final : public Receiver {
 public:
  explicit ToOperations(nb::object function) : function_(std::move(function)) {}

  void receive(nb::handle value, const WindowedAs& as) override { function_(converter_.windowed(value, as)); }

 private:
  nb::object function_;
  Converter converter_;
};

}  // namespace tidemark::python::beam
