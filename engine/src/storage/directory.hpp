#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "storage/file.hpp"
#include "storage/store.hpp"

namespace tidemark::detail {

/// The file that tells a backup from the state that it was made of, until a run has stored a checkpoint in
/// it.
inline constexpr const char* backup_marker = "BACKUP";

/// Whether a run is using the directory, as far as the file system can tell. Asking disturbs no run.
[[nodiscard]] bool is_state_in_use(const std::string& path);

/// A run's claim on a state directory. The store keeps other writers out. The lease can outlast the store,
/// and keeps standbys waiting meanwhile: a run that has failed still has its outputs, until its sinks are
/// destroyed.
class Lease {
 public:
  /// Makes the directory if need be, and takes nothing yet.
  explicit Lease(const std::string& path);

  /// Opens the directory to write. Throws `Error` if another run has it.
  [[nodiscard]] std::unique_ptr<Store> take() const;

  /// Opens the directory to write for a standby. Returns null while another run has the directory, or a lease
  /// on it.
  [[nodiscard]] std::unique_ptr<Store> try_take() const;

  /// Opens to read what another run is writing. Returns null if that run has yet to set the directory up.
  [[nodiscard]] std::unique_ptr<Store> peek() const;

 private:
  [[nodiscard]] std::unique_ptr<Store> try_open() const;

  std::string path_;
  OpenFile directory_;
};

/// Throws unless the directory has state, of a format that this release reads.
void require_state(const std::string& path);

/// Opens to read a copy of the state directory `original`, which is what its messages speak of.
[[nodiscard]] std::unique_ptr<Store> open_state_copy(const std::filesystem::path& copy,
                                                     const std::string& original);

}  // namespace tidemark::detail
