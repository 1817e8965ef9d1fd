#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "registry/client.hpp"

namespace google::protobuf {
class Descriptor;
class DescriptorPool;
class FieldDescriptor;
class FileDescriptor;
}  // namespace google::protobuf

namespace tidemark::io::detail::protobuf {

namespace pb = google::protobuf;

/// Some `.proto` files and all that they import, as libprotobuf's descriptors. Safe on several threads.
class Schema {
 public:
  /// A `.proto` file, whose imports are looked for in its folder and then in each above that; or a descriptor
  /// set. Throws `InvalidPipeline`.
  [[nodiscard]] static Schema of_file(const std::string& path);

  /// The contents of either, such as what `descriptor_set` gave. Text can import only what is built in.
  /// Throws `InvalidPipeline`.
  [[nodiscard]] static Schema of_contents(const std::string& contents);

  /// Throws `BadInput` with a cause that can follow "is not a Protobuf schema:".
  [[nodiscard]] static Schema of_registered(const registry::SchemaText& registered);

  /// A message type by its full name, or by an end of that which no other has. No name will do if the files
  /// have only one type of their own. Throws `InvalidPipeline`, which advises `flag`.
  [[nodiscard]] const pb::Descriptor& message(std::string_view name, std::string_view flag) const;

  /// The type at the indexes of a frame, or null.
  [[nodiscard]] const pb::Descriptor* message_at(std::span<const int> indexes) const;

  /// All the files, as a serialized `FileDescriptorSet`.
  [[nodiscard]] std::string descriptor_set() const;

 private:
  Schema();
  void load_set_or_text(const std::string& contents, const std::string& path);

  std::shared_ptr<pb::DescriptorPool> pool_;
  std::vector<const pb::FileDescriptor*> roots_;  // The files that no other imports.
  bool counts_map_entries_ = false;
};

/// Whether they may be versions of one type.
[[nodiscard]] bool have_one_name(const pb::Descriptor& a, const pb::Descriptor& b);

/// The indexes for the frame of a message type, if its file is registered as its `DebugString`.
[[nodiscard]] std::vector<int> message_indexes(const pb::Descriptor& type);

}  // namespace tidemark::io::detail::protobuf
