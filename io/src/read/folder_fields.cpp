#include "read/folder_fields.hpp"

#include <algorithm>
#include <utility>

#include "tidemark/io/detail/folder_names.hpp"
#include "tidemark/io/detail/glob.hpp"

namespace tidemark::io::detail {
namespace {

class FolderFields {
 public:
  FolderFields(std::vector<Member> fields, const WantedFields& wanted_fields) : fields_(std::move(fields)) {
    for (const WantedFields::Wanted& wanted : wanted_fields.named) {
      const auto field = std::ranges::find(fields_, wanted.name, &Member::name);
      if (field != fields_.end()) slots_.push_back({wanted.slot, &field->value});
    }
    if (wanted_fields.whole_record) slots_.push_back({*wanted_fields.whole_record, nullptr});
    for (const auto& [first, again] : wanted_fields.repeats) {
      const auto slot = std::ranges::find(slots_, first, &Slot::position);
      if (slot != slots_.end()) slots_.push_back({again, slot->value});
    }
  }

  [[nodiscard]] bool are_wanted() const { return !slots_.empty(); }

  void fill(Row& row) const {
    for (const Slot& slot : slots_) row[slot.position] = completed(std::move(row[slot.position]), slot);
  }

  void fill(Vectors& rows) const {
    if (rows.size() == 0) return;
    const std::span<Vector> columns = rows.begin_rows(rows.width());
    for (const Slot& slot : slots_) {
      Vector own = std::exchange(columns[slot.position], {});
      for (std::size_t row = 0; row < own.size(); ++row) {
        slot.value != nullptr&& own.is_null(row)
            ? columns[slot.position].push_back(*slot.value)
            : columns[slot.position].push_back(completed(own.take(row), slot));
      }
    }
  }

 private:
  struct Slot {
    std::size_t position;
    const Value* value;  // Null for the whole record.
  };

  [[nodiscard]] Value completed(Value own, const Slot& slot) const {
    if (slot.value != nullptr && own.is_null()) return *slot.value;
    if (slot.value != nullptr || own.kind() != Value::Kind::object) return own;
    std::vector<Member> members(own.as_object().begin(), own.as_object().end());
    for (const Member& field : fields_) {
      const auto same = std::ranges::find(members, field.name, &Member::name);
      if (same == members.end()) {
        members.push_back(field);
      } else if (same->value.is_null()) {
        *same = field;
      }
    }
    return Value::object(std::move(members));
  }

  std::vector<Member> fields_;
  std::vector<Slot> slots_;
};

class FolderBlock final : public BlockWrapper {
 public:
  FolderBlock(std::unique_ptr<Block> block, std::shared_ptr<const FolderFields> fields)
      : BlockWrapper(std::move(block)), fields_(std::move(fields)) {}

  void decode(Records<Row>& records) override {
    block_->decode(records);
    fields_->fill(records.values());
  }

 private:
  std::shared_ptr<const FolderFields> fields_;
};

class FolderDecoder final : public FileDecoder {
 public:
  FolderDecoder(std::unique_ptr<FileDecoder> decoder, std::shared_ptr<const FolderFields> fields)
      : decoder_(std::move(decoder)), fields_(std::move(fields)) {}

  void decode(const FileRecord& record, Row& row) override {
    decoder_->decode(record, row);
    fields_->fill(row);
  }

 private:
  std::unique_ptr<FileDecoder> decoder_;
  std::shared_ptr<const FolderFields> fields_;
};

class FolderFramer final : public Framer {
 public:
  FolderFramer(std::unique_ptr<Framer> framer, std::shared_ptr<const FolderFields> fields)
      : framer_(std::move(framer)), fields_(std::move(fields)) {}

  PolledBlock poll(std::size_t max_records) override {
    PolledBlock polled = framer_->poll(max_records);
    if (polled.block) polled.block = std::make_unique<FolderBlock>(std::move(polled.block), fields_);
    return polled;
  }

  FileDecoders decoders() const override {
    return [own = framer_->decoders(), fields = fields_] {
      return std::make_unique<FolderDecoder>(own(), fields);
    };
  }

  std::string unit() const override { return framer_->unit(); }
  std::optional<double> share_passed() const override { return framer_->share_passed(); }

 private:
  std::unique_ptr<Framer> framer_;
  std::shared_ptr<const FolderFields> fields_;
};

}  // namespace

std::vector<Member> folder_fields_of(std::string_view path) {
  std::vector<std::string> folders = parts_of(path);
  folders.pop_back();
  std::vector<Member> fields;
  for (const std::string& folder : folders) {
    std::optional<Member> field = field_of_folder(folder);
    if (!field) continue;
    std::erase_if(fields, [&](const Member& outer) { return outer.name == field->name; });
    fields.push_back(*std::move(field));
  }
  return fields;
}

std::unique_ptr<Framer> with_folder_fields(std::unique_ptr<Framer> framer, std::vector<Member> fields,
                                           const WantedFields& wanted_fields) {
  auto shared = std::make_shared<const FolderFields>(std::move(fields), wanted_fields);
  return shared->are_wanted() ? std::make_unique<FolderFramer>(std::move(framer), std::move(shared))
                              : std::move(framer);
}

}  // namespace tidemark::io::detail
