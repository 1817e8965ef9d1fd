#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/error.hpp"

namespace tidemark::detail {

/// Where a run spills. Each user makes an unnamed file of its own there, when it first needs one.
struct ScratchSpace {
  std::string directory;  ///< If this is empty, the system's temporary directory serves.

  /// The unit of files and of buffers: a power of two, from 256 up to this. Only tests want it smaller.
  std::size_t block_size = std::size_t{1} << 16U;
};

/// Changes to a `Store`, which are made in order, and all or none.
struct WriteBatch {
  enum class Kind : std::uint8_t { put, erase, erase_range };

  struct Change {
    Kind kind;
    std::string key;
    std::string value;  ///< For a range, this is the key at which it ends.
  };

  void put(std::string key, std::string value) {
    list.push_back({Kind::put, std::move(key), std::move(value)});
  }
  void erase(std::string key) { list.push_back({Kind::erase, std::move(key), {}}); }
  void erase_range(std::string from, std::string to) {
    list.push_back({Kind::erase_range, std::move(from), std::move(to)});
  }

  std::vector<Change> list;
};

/// The least key that is after all those with this prefix, which must have a byte below 0xFF.
inline std::string end_of(std::string prefix) {
  while (prefix.back() == '\xFF') prefix.pop_back();
  ++prefix.back();
  return prefix;
}

/// An ordered map from bytes to bytes. It is safe on several threads at once, and its members throw `Error`.
class Store {
 public:
  /// A visit returns whether the scan should go on.
  using Visit = std::function<bool(std::string_view key, std::string_view value)>;

  virtual ~Store() = default;

  /// What messages call the store.
  [[nodiscard]] virtual std::string name() const = 0;

  [[nodiscard]] virtual std::optional<std::string> get(std::string_view key) const = 0;

  /// Visits the keys from `from` up to, but not including, `to`. `visit` may write, but not in that range.
  virtual void scan(std::string_view from, std::string_view to, const Visit& visit) const = 0;

  /// The changes outlast a power cut once this returns.
  virtual void write(const WriteBatch& changes) = 0;

  /// Whether `back_up_state` made the store, and nothing has been written to it since.
  [[nodiscard]] virtual bool is_backup() const { return false; }

  /// Where a run that keeps its checkpoints here spills.
  [[nodiscard]] virtual ScratchSpace scratch_space() const { return {}; }
};

enum class StoreAccess : std::uint8_t { read, write };

/// No run has used the directory that was opened to read.
class NoState : public Error {
 public:
  using Error::Error;
};

/// Opens a state directory. To write, it makes the directory if need be, and keeps all other writers out. It
/// refuses a directory that is damaged, of a newer format or not Tidemark's, and leaves that as it was.
[[nodiscard]] std::unique_ptr<Store> open_state_directory(const std::string& path, StoreAccess access);

}  // namespace tidemark::detail
