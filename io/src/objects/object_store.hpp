#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "tidemark/io/detail/disk.hpp"
#include "tidemark/io/detail/file_system.hpp"
#include "tidemark/io/detail/outage.hpp"
#include "tidemark/io/detail/schemes.hpp"

namespace tidemark::io::detail {

struct ObjectAddress {
  /// Throws `InvalidPipeline` unless the text is `SCHEME://BUCKET/NAME`.
  [[nodiscard]] static ObjectAddress parse(std::string_view uri);

  [[nodiscard]] std::string uri() const { return std::string(scheme) + bucket + '/' + name; }

  std::string_view scheme;
  std::string bucket;
  std::string name;
};

struct StoredObject : ObjectAddress {
  std::string version;  ///< Each write of a name gives it another.
  std::int64_t size = 0;
  bool gzip_encoded = false;  ///< Its `Content-Encoding` says so.
};

/// The requests that differ between one store of objects and another. Safe on several threads at once.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// This needs no permission to list the bucket.
  [[nodiscard]] virtual std::optional<StoredObject> find(const ObjectAddress& address) = 0;

  /// Visits those whose names start with that of `start`; if `in_one_folder`, at least those with no further
  /// slash. Returns false if there is no such bucket.
  virtual bool list(const ObjectAddress& start, bool in_one_folder,
                    const std::function<void(StoredObject)>& visit) = 0;

  /// One attempt to get a range of that very version. `request` has the range.
  [[nodiscard]] virtual HttpReply get(const StoredObject& object, HttpRequest request) = 0;

  virtual void upload(const DiskFile& file, const ObjectAddress& address) = 0;

  /// Removes an object, if it is there.
  virtual void remove(const ObjectAddress& address) = 0;

  /// What a checkpoint knows a version by.
  [[nodiscard]] virtual std::string bookmark_of(const StoredObject& object) const = 0;

  // As in `GoogleApi`.
  [[nodiscard]] virtual Outage outage(const std::stop_token& cancel) const = 0;
  [[noreturn]] virtual void fail(const HttpReply& reply, std::string_view action) const = 0;
};

[[nodiscard]] std::shared_ptr<FileSystem> files_in(std::unique_ptr<ObjectStore> store);

[[nodiscard]] std::shared_ptr<FileSystem> cloud_storage_files(const Stores& stores, Access access);
[[nodiscard]] std::shared_ptr<FileSystem> s3_files(const Stores& stores, Access access);

}  // namespace tidemark::io::detail
