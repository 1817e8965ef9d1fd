// The registry of formats: each is a way to cut an input into blocks, and a case in this file.

#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "avro/container.hpp"
#include "avro/row_decoder.hpp"
#include "parquet/framer.hpp"
#include "read/folder_fields.hpp"
#include "read/format_options.hpp"
#include "read/formats.hpp"
#include "read/framer.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/paths.hpp"
#include "tidemark/io/detail/seen_fields.hpp"

namespace tidemark::io::detail {
namespace {

using FieldSet = std::set<std::string>;

/// What a file has before its first record, by which its records can be decoded apart from it. A view.
class Preamble final : public ByteStream {
 public:
  explicit Preamble(std::string_view bytes) : rest_(bytes) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const std::size_t count = rest_.copy(buffer.data(), buffer.size());
    rest_.remove_prefix(count);
    return count;
  }

  [[nodiscard]] bool is_transformed() const override { return true; }

 private:
  std::string_view rest_;
};

}  // namespace

struct InputFormat::Shared {
  /// The wanted fields, for the inputs whose folders give some of them.
  struct Variant {
    WantedFields sparing;
    WantedFields without;
    std::shared_ptr<const TextFields> text;
  };

  using OpenWith = std::function<std::optional<Opening>(std::string_view head, bool ended, Variant&)>;

  Shared(const std::vector<Field>& fields, FormatOptions given)
      : options(std::move(given)), wanted_fields(fields) {
    wanted_fields.is_of_envelopes = !options.unnest.empty();
  }

  /// Which of the wanted fields the folders give. They are then no mistake, though no record has them.
  FieldSet given_by(const std::vector<Member>& folders) {
    FieldSet names;
    for (std::size_t field = 0; field < wanted_fields.named.size(); ++field) {
      if (std::ranges::count(folders, wanted_fields.named[field].name, &Member::name) == 0) continue;
      names.insert(wanted_fields.named[field].name);
      seen_fields.mark_seen(field);
    }
    return names;
  }

  Variant& variant(const FieldSet& given) {
    const std::scoped_lock lock(mutex);
    const auto known = variants.find(given);
    if (known != variants.end()) return known->second;
    return variants.emplace(given, Variant{wanted_fields.sparing(given), wanted_fields.without(given)})
        .first->second;
  }

  std::shared_ptr<const TextFields> text_of(Variant& wanted) {
    const std::scoped_lock lock(mutex);
    if (!wanted.text) wanted.text = text_fields(options.pattern, wanted.without);
    return wanted.text;
  }

  /// For the formats that are text.
  Opener opener_for(Format format, std::string_view name, const FieldSet& given) {
    if (format == Format::jsonl) {
      return [this, &wanted = variant(given).sparing](auto head, bool ended) {
        std::optional<Opening> opening = open_json(head, ended, wanted, seen_fields);
        if (opening) opening->wanted_fields = &wanted;
        return opening;
      };
    }
    FormatOptions own = options;
    if (!own.separator && extension_of(name) == ".tsv") own.separator = '\t';
    const OpenWith open = [this, format, own](auto head, bool ended, Variant& wanted) {
      switch (format) {
        case Format::csv: return open_csv(head, ended, wanted.without, own);
        case Format::w3c: return open_w3c(head, ended, wanted.without);
        case Format::text: return open_text(head, ended, text_of(wanted));
        case Format::jsonl:
        case Format::avro:
        case Format::parquet: break;
      }
      throw std::logic_error("this format has no columns of text");
    };
    return [this, open, given](auto head, bool ended) { return open_columns(head, ended, open, given); };
  }

  /// A format with columns refuses a field that it lacks, so each that a folder gives is tried in turn.
  std::optional<Opening> open_columns(std::string_view head, bool ended, const OpenWith& open,
                                      const FieldSet& given) {
    FieldSet lacking = given;
    for (const std::string& name : given) {
      lacking.erase(name);
      try {
        if (!open(head, ended, variant(lacking))) return std::nullopt;
      } catch (const InvalidPipeline&) {
        lacking.insert(name);
      }
    }
    std::optional<Opening> opening = open(head, ended, variant(lacking));
    if (opening) opening->wanted_fields = &variant(lacking).without;
    return opening;
  }

  FormatOptions options;
  WantedFields wanted_fields;
  SeenFields seen_fields{wanted_fields};
  BufferPool pool;
  avro::SharedSchema avro_schema;
  std::mutex mutex;
  std::map<FieldSet, Variant> variants;
  parquet::Readers parquet_readers;  // Last, since its threads use the others.
};

InputFormat::InputFormat(const std::vector<Field>& fields, FormatOptions options)
    : shared_(std::make_unique<Shared>(fields, std::move(options))) {
  check_options(shared_->options);
  static_cast<void>(text_fields(shared_->options.pattern, WantedFields({})));
  shared_->avro_schema = avro::given_schema(shared_->options.avro_schema, "the schema");
}

InputFormat::~InputFormat() = default;

void InputFormat::require_fields() const {
  if (format_for("", shared_->options) == Format::text) shared_->text_of(shared_->variant({}));
  if (shared_->avro_schema) avro::require_fields(shared_->avro_schema, shared_->wanted_fields);
}

std::unique_ptr<Framer> InputFormat::open(const std::string& name, std::unique_ptr<ByteStream> input,
                                          Position start, Notify notify) const {
  if (needs_random_access(name)) return open_at_random(name, nullptr, start, nullptr);
  std::vector<Member> folders = folder_fields_of(name);
  const FieldSet given = shared_->given_by(folders);
  const Format format = format_for(name, shared_->options);
  input = decompressed(std::move(input), name);
  std::unique_ptr<Framer> framer;
  if (format == Format::avro) {
    framer = avro::open_container({name, std::move(input), shared_->avro_schema, start,
                                   &shared_->variant(given).sparing, &shared_->seen_fields});
  } else {
    input = transformed(std::move(input), transcoder_from(shared_->options.encoding));
    framer = make_framer({name, std::move(input), shared_->opener_for(format, name, given), start,
                          std::move(notify), &shared_->pool});
  }
  return with_folder_fields(std::move(framer), std::move(folders), shared_->wanted_fields);
}

bool InputFormat::needs_random_access(std::string_view name) const {
  return format_for(name, shared_->options) == Format::parquet;
}

std::unique_ptr<Framer> InputFormat::open_at_random(const std::string& name,
                                                    std::shared_ptr<RandomAccess> bytes, Position start,
                                                    std::function<void()> wake) const {
  if (!bytes) {
    throw Error(
        advice("{} is Parquet, which is read from its end, so it cannot come from a pipe or an archive, or "
               "be followed; read it as a plain file, and new files with --incremental",
               name));
  }
  std::vector<Member> folders = folder_fields_of(name);
  const WantedFields& wanted = shared_->variant(shared_->given_by(folders)).sparing;
  return with_folder_fields(parquet::open_file({name, std::move(bytes), Zone(shared_->options.zone), &wanted,
                                                &shared_->seen_fields},
                                               start, shared_->parquet_readers, std::move(wake)),
                            std::move(folders), shared_->wanted_fields);
}

std::unique_ptr<Framer> InputFormat::reopen(const std::string& name, std::string_view preamble) const {
  if (needs_random_access(name)) {
    std::vector<Member> folders = folder_fields_of(name);
    const WantedFields& wanted = shared_->variant(shared_->given_by(folders)).sparing;
    return with_folder_fields(parquet::recorded_rows(wanted, shared_->seen_fields), std::move(folders),
                              shared_->wanted_fields);
  }
  std::unique_ptr<Framer> framer = open(name, std::make_unique<Preamble>(preamble), {}, nullptr);
  framer->poll(1);
  return framer;
}

void InputFormat::finish() const { shared_->seen_fields.check(); }
std::string InputFormat::save() const { return shared_->seen_fields.save(); }
void InputFormat::restore(std::string_view saved) { shared_->seen_fields.restore(saved); }

}  // namespace tidemark::io::detail
