#include "protobuf/schema.hpp"

#include <fmt/core.h>
#include <google/protobuf/descriptor.pb.h>

#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <system_error>

#include "protobuf/built_in.hpp"
#include "protobuf/loader.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::io::detail::protobuf {
namespace {

using Form = ProtoFile::Form;
using FileList = std::vector<const pb::FileDescriptor*>;
using FilesByPath = std::map<std::string, ProtoFile>;

/// A file's contents, or if it is too long, enough to show that. Sets `errno` if there is nothing.
std::optional<std::string> contents_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string contents;
  for (std::array<char, 4096> block{}; file && contents.size() <= max_proto_size;) {
    file.read(block.data(), block.size());
    contents.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  return file.is_open() && !file.bad() ? std::optional{std::move(contents)} : std::nullopt;
}

/// Imports are relative to the top of a tree of schemas, which is some folder above each of its files.
FindImport imports_near(const std::string& path) {
  return [path](const std::string& imported) -> std::optional<ProtoFile> {
    if (path.empty()) return std::nullopt;
    for (auto folder = std::filesystem::absolute(path).lexically_normal(); folder.has_relative_path();) {
      folder = folder.parent_path();
      if (auto contents = contents_of(folder / imported)) return ProtoFile{Form::text, std::move(*contents)};
    }
    return std::nullopt;
  };
}

FindImport imports_among(const FilesByPath& files) {
  return [&files](const std::string& path) {
    const auto found = files.find(path);
    return found == files.end() ? std::nullopt : std::optional{found->second};
  };
}

/// Clients may register a descriptor in base64, and some registries give it back as it came.
ProtoFile registered_file(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  const auto is_base64 = [](char c) {
    return is_digit(c) || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '+' || c == '/';
  };
  if (!std::ranges::all_of(digits, is_base64)) return {Form::registered, std::string(text)};
  namespace iterators = boost::archive::iterators;
  using Byte = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;
  const std::string padded = std::string(digits).append((4 - digits.size() % 4) % 4, 'A');
  std::string bytes(Byte(padded.data()), Byte(padded.data() + padded.size()));
  bytes.resize(digits.size() * 3 / 4);
  return {Form::descriptor, std::move(bytes)};
}

void add_with_imports(const pb::FileDescriptor& file, FileList& files) {
  if (std::ranges::count(files, &file) > 0) return;
  for (int i = 0; i < file.dependency_count(); ++i) add_with_imports(*file.dependency(i), files);
  files.push_back(&file);
}

/// Each comes after those that it imports.
FileList with_imports(const FileList& roots) {
  FileList files;
  for (const pb::FileDescriptor* root : roots) add_with_imports(*root, files);
  return files;
}

std::vector<const pb::Descriptor*> nested_in(const pb::Descriptor& type, bool with_map_entries) {
  std::vector<const pb::Descriptor*> nested;
  for (int i = 0; i < type.nested_type_count(); ++i) {
    if (with_map_entries || !type.nested_type(i)->options().map_entry())
      nested.push_back(type.nested_type(i));
  }
  return nested;
}

std::vector<const pb::Descriptor*> outer_types_of(const FileList& files) {
  std::vector<const pb::Descriptor*> types;
  for (const pb::FileDescriptor* file : files) {
    for (int i = 0; i < file->message_type_count(); ++i) types.push_back(file->message_type(i));
  }
  return types;
}

const pb::Descriptor* type_at(const FileList& files, std::span<const int> indexes, bool with_map_entries) {
  const pb::Descriptor* type = nullptr;
  for (const int index : indexes) {
    const auto types = type == nullptr ? outer_types_of(files) : nested_in(*type, with_map_entries);
    if (index >= std::ssize(types)) return nullptr;
    type = types[static_cast<std::size_t>(index)];
  }
  return type;
}

}  // namespace

Schema::Schema() : pool_(std::make_shared<pb::DescriptorPool>()) {}

Schema Schema::of_file(const std::string& path) {
  const std::optional<std::string> contents = contents_of(path);
  if (!contents) {
    throw InvalidPipeline(fmt::format("cannot read the Protobuf schema in {}: {}; check the path", path,
                                      std::generic_category().message(errno)));
  }
  Schema schema;
  schema.load_set_or_text(*contents, path);
  return schema;
}

Schema Schema::of_contents(const std::string& contents) {
  Schema schema;
  schema.load_set_or_text(contents, "");
  return schema;
}

void Schema::load_set_or_text(const std::string& contents, const std::string& path) try {
  pb::FileDescriptorSet set;
  const auto is_named = [](const pb::FileDescriptorProto& file) { return file.name().ends_with(".proto"); };
  if (contents.size() > max_proto_size || !set.ParsePartialFromString(contents) ||
      std::none_of(set.file().begin(), set.file().end(), is_named)) {
    std::string name = std::filesystem::path(path.empty() ? "schema" : path).filename();
    if (!name.ends_with(".proto")) name += ".proto";
    roots_.push_back(&Loader(*pool_, imports_near(path)).load(name, {Form::text, contents}));
    return;
  }
  FilesByPath files;
  std::set<std::string> imported;
  for (const pb::FileDescriptorProto& file : set.file()) {
    files.try_emplace(std::string(file.name()), ProtoFile{Form::descriptor, file.SerializePartialAsString()});
    imported.insert(file.dependency().begin(), file.dependency().end());
  }
  Loader loader(*pool_, imports_among(files));
  for (const auto& [name, file] : files) {
    if (!imported.contains(name)) roots_.push_back(&loader.load(name, file));
  }
} catch (const BadInput& error) {
  throw InvalidPipeline(fmt::format(
      "the Protobuf schema cannot be used: {}; correct it, or give a descriptor set that protoc wrote with "
      "--include_imports",
      error.what()));
}

Schema Schema::of_registered(const registry::SchemaText& registered) {
  FilesByPath files;
  for (const auto& [name, text] : registered.referred) files.try_emplace(name, registered_file(text));
  const ProtoFile root = registered_file(registered.text);
  Schema schema;
  schema.roots_.push_back(&Loader(*schema.pool_, imports_among(files)).load("its text", root));
  schema.counts_map_entries_ = declares_map_entries(root);
  return schema;
}

const pb::Descriptor& Schema::message(std::string_view name, std::string_view flag) const {
  if (name.starts_with('.')) name.remove_prefix(1);
  std::vector<const pb::Descriptor*> types = outer_types_of(name.empty() ? roots_ : with_imports(roots_));
  for (std::size_t i = 0; !name.empty() && i < types.size(); ++i)
    std::ranges::copy(nested_in(*types[i], false), std::back_inserter(types));

  const std::string ending = '.' + std::string(name);
  const pb::Descriptor* match = nullptr;
  std::vector<std::string> matches;
  std::vector<std::string> others;
  for (const pb::Descriptor* type : types) {
    std::string full_name(type->full_name());
    if (full_name == name) return *type;
    if (name.empty() || full_name.ends_with(ending)) {
      match = type;
      matches.push_back(std::move(full_name));
    } else if (!is_built_in(type->file()->name())) {
      others.emplace_back(name.find('.') == std::string_view::npos ? type->name() : type->full_name());
    }
  }
  if (matches.size() == 1) return *match;
  if (!matches.empty()) {
    throw InvalidPipeline(fmt::format("the Protobuf schema has several messages, such as {} and {}; give {}",
                                      matches[0], matches[1],
                                      in_users_terms(flag) + " the full name of one"));
  }
  if (others.empty()) throw InvalidPipeline("the Protobuf schema has no message; give one that has");
  throw InvalidPipeline(
      fmt::format("the Protobuf schema has no message {}; {}", in_quotes(name), suggest_name(name, others)));
}

// Java's serializer counts the types that the text declares. Those that work from descriptors, as Python's
// does, count the entries of maps too, which shows here as an index that is out of range.
const pb::Descriptor* Schema::message_at(std::span<const int> indexes) const {
  const pb::Descriptor* const type = type_at(roots_, indexes, counts_map_entries_);
  if (type != nullptr && !type->options().map_entry()) return type;
  return type_at(roots_, indexes, !counts_map_entries_);
}

std::string Schema::descriptor_set() const {
  pb::FileDescriptorSet set;
  for (const pb::FileDescriptor* file : with_imports(roots_)) file->CopyTo(set.add_file());
  return set.SerializeAsString();
}

bool have_one_name(const pb::Descriptor& a, const pb::Descriptor& b) {
  return a.full_name() == b.full_name();
}

std::vector<int> message_indexes(const pb::Descriptor& type) {
  const pb::Descriptor* const outer = type.containing_type();
  if (outer == nullptr) return {type.index()};
  std::vector<int> indexes = message_indexes(*outer);
  const std::vector<const pb::Descriptor*> siblings = nested_in(*outer, false);
  indexes.push_back(static_cast<int>(std::ranges::find(siblings, &type) - siblings.begin()));
  return indexes;
}

}  // namespace tidemark::io::detail::protobuf
