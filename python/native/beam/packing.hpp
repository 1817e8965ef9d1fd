#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "beam/element.hpp"
#include "tidemark/bytes.hpp"

// The inputs or the outputs of a bundle, packed in one run of bytes. They so go to and from a worker process
// in one piece, and the engine handles them without the interpreter's lock. Runs may be joined. None is ever
// stored.

namespace tidemark::python::beam {

/// A `Datum` that borrows its bytes.
using DatumView = std::variant<std::string_view, std::int64_t, double>;

/// An element that borrows its bytes.
struct PackedElement {
  std::string_view key;
  DatumView value;
  std::size_t outlet = 0;
  Stamp stamp;

  [[nodiscard]] static PackedElement of(const BeamElement& element, const Stamp& stamp);
  [[nodiscard]] BeamElement copy() const;
};

class Packer {
 public:
  void add(const PackedElement& element);

  /// What has been added since the last call came from one input.
  void end_input();

  [[nodiscard]] std::string_view bytes() const { return packed_.bytes(); }
  void clear() { packed_ = {}; }

 private:
  Encoder packed_;
};

/// The bytes must outlive it, and what it returns.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : packed_(bytes) {}

  /// None after the last output of each input, and at the end.
  [[nodiscard]] std::optional<PackedElement> next();

 private:
  Decoder packed_;
};

}  // namespace tidemark::python::beam
