#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/seen_fields.hpp"
#include "tidemark/io/detail/wanted_fields.hpp"
#include "tidemark/io/detail/zone.hpp"

namespace tidemark::io::detail::parquet {

class ReadPool;

/// The threads and the memory that the Parquet files of one source share. It must outlive their framers.
class Readers {
 public:
  /// Made when it is first asked for.
  [[nodiscard]] ReadPool& pool();

 private:
  std::once_flag made_;
  std::shared_ptr<ReadPool> pool_;
};

struct FileParts {
  std::string name;
  std::shared_ptr<RandomAccess> bytes;
  Zone zone;  ///< For timestamps that have none.
  const WantedFields* wanted_fields;
  SeenFields* seen_fields;
};

/// Offsets count rows. After a poll that gives nothing, `wake` is called on another thread once there is
/// more.
[[nodiscard]] std::unique_ptr<Framer> open_file(FileParts parts, Position start, Readers& readers,
                                                std::function<void()> wake);

/// A framer for a replay. It has no blocks, but its decoders take the recorded `FileRecord`s of any Parquet
/// file.
[[nodiscard]] std::unique_ptr<Framer> recorded_rows(const WantedFields& wanted_fields,
                                                    SeenFields& seen_fields);

}  // namespace tidemark::io::detail::parquet
