#pragma once

#include <google/protobuf/descriptor.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>

namespace tidemark::io::detail::protobuf {

namespace pb = google::protobuf;

inline constexpr std::size_t max_proto_size = std::size_t{8} << 20U;

/// The contents of one `.proto` file.
struct ProtoFile {
  enum class Form : std::uint8_t {
    text,
    registered,  ///< Text from a registry, which does not check custom options. They are passed over.
    descriptor,  ///< A serialized `FileDescriptorProto`.
  };

  Form form = Form::text;
  std::string contents;
};

/// Gives the file that an `import` names, if it can.
using FindImport = std::function<std::optional<ProtoFile>(const std::string& path)>;

/// Whether the file declares the types of its maps' entries, which a `map<…>` leaves unsaid.
[[nodiscard]] bool declares_map_entries(const ProtoFile& file);

/// Builds files into a pool, each after those that it imports.
class Loader {
 public:
  Loader(pb::DescriptorPool& pool, FindImport find) : pool_(pool), find_(std::move(find)) {}

  /// Throws `BadInput` with the file, the line if there is one, and the cause.
  const pb::FileDescriptor& load(const std::string& path, const ProtoFile& file);

 private:
  void load_import(const std::string& path, const std::string& importer);

  pb::DescriptorPool& pool_;
  FindImport find_;
  std::set<std::string> loading_;
};

}  // namespace tidemark::io::detail::protobuf
