#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/detail/byte_stream.hpp"
#include "tidemark/source.hpp"

// What sources and sinks need of a place that holds files: this machine's disks, or a store of objects.

namespace tidemark::io::detail {

class Block;

/// A file's bytes, for a format that is not read from its start. Safe on several threads at once.
class RandomAccess {
 public:
  virtual ~RandomAccess() = default;

  [[nodiscard]] virtual std::int64_t size() const = 0;

  /// Whether each read waits for a server, so that few and long ones are best.
  [[nodiscard]] virtual bool is_remote() const { return false; }

  /// Fills `buffer`, which must end within the file, or throws `Error`. `cancel` ends a wait for a server.
  virtual void read_at(std::int64_t offset, std::span<char> buffer, const std::stop_token& cancel) = 0;
};

/// A file as it was listed. For one thread at a time.
class File {
 public:
  virtual ~File() = default;

  /// The file's address, by which people and checkpoints know it.
  [[nodiscard]] virtual std::string name() const = 0;

  /// None if it can be read only once, as a pipe can.
  [[nodiscard]] virtual std::optional<std::int64_t> size() const = 0;

  /// After a read that gives nothing, `wake` is called on another thread once there is more. The result must
  /// not outlive the file.
  [[nodiscard]] virtual std::unique_ptr<ByteStream> open(std::function<void()> wake) = 0;

  /// Null if it can only be read in order.
  [[nodiscard]] virtual std::shared_ptr<RandomAccess> open_at_random() { return nullptr; }

  /// Gives its bookmark to a block that has just been cut from the file.
  virtual void give_bookmark(Block& block) const = 0;

  /// Throws `Error` unless it is the file that gave the bookmark. Returns whether more now follows that.
  virtual bool verify(std::string_view bookmark) const = 0;

  /// For a reader that will come back. Returns whether the file may be unfinished. Its inputs then give
  /// nothing where they would end, so that no part of a record passes for a whole one.
  virtual bool hold_back_end() { return false; }

  /// What stays the same if it is renamed, or its address is spelled in another way. Empty if nothing is
  /// known to.
  [[nodiscard]] virtual std::string identity() const { return {}; }
};

using Files = std::vector<std::unique_ptr<File>>;

/// A path or a glob names no file.
class NothingMatches : public InvalidPipeline {
 public:
  using InvalidPipeline::InvalidPipeline;
};

/// Safe on several threads at once.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  /// Throws `InvalidPipeline` if the text could name no file. It looks at none.
  virtual void check(const std::string& /*pattern*/) const {}

  /// What an address or a glob names, by the rules of `expand_glob`.
  [[nodiscard]] virtual Files list(const std::string& pattern, const Notify& notify) = 0;

  /// Makes a file of this machine appear at an address, all at once and durably, in place of any that is
  /// there, and then removes it. For an address on this machine it must be on the same disk.
  virtual void publish(const std::filesystem::path& staged, const std::string& address) = 0;

  /// Removes a file durably, if it is there.
  virtual void remove(const std::string& address) = 0;
};

/// Throws the `Error` for a file that is not the one that a checkpoint knew.
[[noreturn]] void refuse_replaced(const std::string& name);

/// The members of a zip archive that a wildcard would not pass over, in the order of their names. Throws
/// `Error` if it is damaged.
[[nodiscard]] Files members_of_zip(File& archive, const Notify& notify);

}  // namespace tidemark::io::detail
