#include "protobuf/loader.hpp"

#include <fmt/core.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/common.h>
#include <re2/re2.h>

#include <string_view>
#include <utility>

#include "protobuf/built_in.hpp"
#include "text/text.hpp"
#include "tidemark/error.hpp"

namespace tidemark::io::detail::protobuf {
namespace {

constexpr int max_brace_depth = 30;
constexpr std::size_t max_import_depth = 100;

/// Keeps the first of the errors that libprotobuf reports, since the others often follow from it.
class FirstError final : public pb::io::ErrorCollector, public pb::DescriptorPool::ErrorCollector {
 public:
  explicit FirstError(std::string path) : path_(std::move(path)) {}

#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int /*column*/, absl::string_view message) override {
    note(line, std::string(message));
  }
  void RecordError(absl::string_view /*file*/, absl::string_view /*element*/, const pb::Message* part,
                   ErrorLocation location, absl::string_view message) override {
    note(line_of(part, location), std::string(message));
  }
#else
  void AddError(int line, int /*column*/, const std::string& message) override { note(line, message); }
  void AddError(const std::string& /*file*/, const std::string& /*element*/, const pb::Message* part,
                ErrorLocation location, const std::string& message) override {
    note(line_of(part, location), message);
  }
#endif

  /// Lines count from zero, and a negative one is unknown.
  void note(int line, std::string_view message) {
    if (!text_.empty()) return;
    if (message.ends_with('.')) message.remove_suffix(1);
    append_printable(text_, path_, false);
    text_ += line < 0 ? ": " : fmt::format(", line {}: ", line + 1);
    append_printable(text_, message.substr(0, longest_message), false);
  }

  void raise_if_any() const {
    if (!text_.empty()) throw BadInput(text_);
  }

  pb::compiler::SourceLocationTable locations;

 private:
  static constexpr std::size_t longest_message = 400;

  int line_of(const pb::Message* part, ErrorLocation location) const {
    int line = -1;
    int column = 0;
    locations.Find(part, location, &line, &column);
    return line;
  }

  std::string path_;
  std::string text_;
};

const RE2& map_entry_option() {
  static const RE2 pattern(R"(\boption(\s+)map_entry\b)");
  return pattern;
}

/// Makes a text safe for the parser, which would log a missing `syntax`, recurse as deep as the braces go,
/// and in later versions refuse the `map_entry` that registries write. No line moves.
std::string prepared(std::string text, FirstError& errors) {
  if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF"; text.starts_with(byte_order_mark))
    text.erase(0, byte_order_mark.size());
  bool has_syntax = false;
  {
    pb::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
    pb::io::Tokenizer tokens(&input, &errors);
    for (int depth = 0, count = 0; tokens.Next(); ++count) {
      const pb::io::Tokenizer::Token& token = tokens.current();
      if (count == 0) has_syntax = token.text == "syntax" || token.text == "edition";
      if (token.text == "{") ++depth;
      if (token.text == "}" && depth > 0) --depth;
      if (depth > max_brace_depth)
        errors.note(token.line, fmt::format("it is nested over {} levels deep", max_brace_depth));
      errors.raise_if_any();
    }
  }
  RE2::GlobalReplace(&text, map_entry_option(), R"(option\1(map_entry))");
  return has_syntax ? text : R"(syntax = "proto2";)" + text;
}

/// Undoes what `prepared` did to `map_entry`, in a part of a file and in all within it. It also drops the
/// custom options unless they are to be kept.
void settle_options(pb::Message& part, bool keeps_custom) {
  const pb::Reflection& reflection = *part.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(part, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr || field->name() == "source_code_info") continue;
    if (!field->is_repeated()) {
      settle_options(*reflection.MutableMessage(&part, field), keeps_custom);
      continue;
    }
    for (int i = reflection.FieldSize(part, field) - 1; i >= 0; --i) {
      pb::Message& item = *reflection.MutableRepeatedMessage(&part, field, i);
      if (item.GetDescriptor() != pb::UninterpretedOption::descriptor()) {
        settle_options(item, keeps_custom);
        continue;
      }
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): its descriptor has said so.
      auto& option = static_cast<pb::UninterpretedOption&>(item);
      if (option.name(0).name_part() == "map_entry") option.mutable_name(0)->set_is_extension(false);
      if (keeps_custom || !option.name(0).is_extension()) continue;
      reflection.SwapElements(&part, field, i, reflection.FieldSize(part, field) - 1);
      reflection.RemoveLast(&part, field);
    }
  }
}

void parse_text(const ProtoFile& file, pb::FileDescriptorProto& parsed, FirstError& errors) {
  const std::string text = prepared(file.contents, errors);
  pb::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  pb::io::Tokenizer tokens(&input, &errors);
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.RecordSourceLocationsTo(&errors.locations);
  if (!parser.Parse(&tokens, &parsed)) errors.note(-1, "it is not a .proto file");
  errors.raise_if_any();
  settle_options(parsed, file.form == ProtoFile::Form::text);
}

/// A file that libprotobuf was built with, such as `google/protobuf/timestamp.proto`.
std::optional<ProtoFile> compiled_in(const std::string& path) {
  if (!path.starts_with("google/protobuf/")) return std::nullopt;
  const pb::FileDescriptor* const file = pb::DescriptorPool::generated_pool()->FindFileByName(path);
  if (file == nullptr) return std::nullopt;
  pb::FileDescriptorProto copy;
  file->CopyTo(&copy);
  return ProtoFile{ProtoFile::Form::descriptor, copy.SerializeAsString()};
}

}  // namespace

bool declares_map_entries(const ProtoFile& file) {
  return file.form == ProtoFile::Form::descriptor || RE2::PartialMatch(file.contents, map_entry_option());
}

const pb::FileDescriptor& Loader::load(const std::string& path, const ProtoFile& file) {
  FirstError errors(path);
  if (file.contents.size() > max_proto_size)
    errors.note(-1, fmt::format("it is over {} MB long", max_proto_size >> 20U));
  if (!loading_.insert(path).second) errors.note(-1, "it imports itself, directly or not");
  if (loading_.size() > max_import_depth)
    errors.note(-1, fmt::format("its imports are over {} levels deep", max_import_depth));
  errors.raise_if_any();

  pb::FileDescriptorProto parsed;
  if (file.form != ProtoFile::Form::descriptor) {
    parse_text(file, parsed, errors);
  } else if (!parsed.ParsePartialFromString(file.contents)) {
    errors.note(-1, "its descriptor is damaged");
    errors.raise_if_any();
  }
  parsed.set_name(path);
  const std::string& importer = path;
  for (const std::string& import_path : parsed.dependency()) load_import(import_path, importer);
  loading_.erase(path);

  const pb::FileDescriptor* const built = pool_.BuildFileCollectingErrors(parsed, &errors);
  errors.raise_if_any();
  return *built;
}

void Loader::load_import(const std::string& path, const std::string& importer) {
  if (pool_.FindFileByName(path) != nullptr) return;
  // Another version of these may use what this libprotobuf lacks.
  std::optional<ProtoFile> file = compiled_in(path);
  if (!file) file = find_(path);
  if (auto text = file ? std::nullopt : built_in_text(path)) file = {ProtoFile::Form::text, std::move(*text)};
  if (!file)
    throw BadInput(fmt::format("{} imports {}, which cannot be found", abridged(importer), in_quotes(path)));
  load(path, *file);
}

}  // namespace tidemark::io::detail::protobuf
