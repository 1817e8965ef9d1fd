#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "beam/arithmetic.hpp"
#include "beam/packing.hpp"
#include "beam/receiver.hpp"

// Where a stage's outputs leave Python. All of it needs the interpreter's lock.

namespace tidemark::python::beam {

/// Combines the whole numbers of each key before they go to the engine, which Beam calls lifting a combiner.
/// Floats pass by, since their sum depends on its order.
class LiftedCombiner {
 public:
  LiftedCombiner(Arithmetic arithmetic, std::size_t outlet) : arithmetic_(arithmetic), outlet_(outlet) {}

  void add(std::string_view key, const DatumView& value, Timestamp time, Packer& out);
  void flush(Packer& out);

 private:
  struct Total {
    std::string key;
    Timestamp time;
    std::optional<std::int64_t> number;
  };

  void write(Total& total, Packer& out) const;

  Arithmetic arithmetic_;
  std::size_t outlet_;
  std::deque<Total> totals_;  ///< In the order in which their keys came.
  boost::unordered_flat_map<std::string_view, Total*> by_key_;
};

/// How an outlet makes an element's key and value. Each function returns bytes.
struct Encoding {
  nb::object key;    ///< `None` if all of an element is its value.
  nb::object value;  ///< `None` if it is only counted.
  bool leaves_numbers = false;
};

class Outlet;

/// The outlets of one stage, and what they have been given.
class Outlets {
 public:
  /// They are numbered from 0.
  [[nodiscard]] std::shared_ptr<Receiver> add(Encoding encoding, std::optional<Arithmetic> lifted);

  void end_input() { packed_->end_input(); }

  /// For an `Unpacker`.
  [[nodiscard]] nb::bytes take();

 private:
  std::vector<std::shared_ptr<Outlet>> outlets_;
  std::shared_ptr<Packer> packed_ = std::make_shared<Packer>();
};

}  // namespace tidemark::python::beam
