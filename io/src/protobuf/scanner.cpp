// A scan walks each message once, and looks each tag up in a table that says whether to keep its value, to
// enter it or to pass over it. It declines what producers seldom write, such as a group, a message in two
// parts or two members of a oneof, and `MessageFields` then reads that message by all the rules.

#include "protobuf/scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "protobuf/reader.hpp"
#include "tidemark/io/detail/seen_fields.hpp"

namespace tidemark::io::detail::protobuf {
namespace {

/// What is left of a wanted field's name inside some message.
struct WantedPath {
  std::string_view rest;
  ScannedField* found = nullptr;
};

struct MessagePlan;

/// What to do with the value after a tag.
struct TagPlan {
  enum class Action : std::uint8_t {
    decline,
    pass_word,
    pass_counted,
    keep_int64,
    keep_word,
    keep_symbol,
    keep_text,
    keep_time,
    enter,
  };

  Action action = Action::decline;
  FieldType::Kind kind = FieldType::Kind::int32;
  Value::Kind kept_as = Value::Kind::null;

  /// The field's bit among those that are noted when they are seen. The members of a oneof share one.
  std::uint64_t mark = 0;

  ScannedField* found = nullptr;
  const MessagePlan* inner = nullptr;
  std::span<const std::string_view> symbols;  ///< By number. One that the enum lacks has no data.
};

/// What to do with a message at one place in the outermost.
struct MessagePlan {
  /// What a kept field is until its tag comes.
  struct Default {
    ScannedField* found = nullptr;
    Value::Kind kind = Value::Kind::null;
    std::int64_t word = 0;
    std::string_view text;
  };

  [[nodiscard]] const TagPlan& look_up(WireTag tag) const {
    static constexpr TagPlan decline;
    static constexpr TagPlan pass_word{.action = TagPlan::Action::pass_word};
    static constexpr TagPlan pass_counted{.action = TagPlan::Action::pass_counted};
    const WireType wire_type = tag.type();
    if (!tag.is_valid() || wire_type == WireType::group_start || wire_type == WireType::group_end)
      return decline;
    const std::optional<std::size_t> index = type->find(tag.number());
    if (!index) return wire_type == WireType::counted ? pass_counted : pass_word;
    if (type->fields[*index].is_packed_as(wire_type)) return pass_counted;
    return type->fields[*index].wire_type == wire_type ? fields[*index] : decline;
  }

  const MessageType* type = nullptr;
  std::size_t depth = 0;
  std::vector<TagPlan> fields;
  std::vector<const TagPlan*> by_tag;  ///< What `look_up` gives for the small tags.
  std::uint64_t required = 0;          ///< The marks that must be seen.
  std::vector<Default> defaults;
  std::vector<WantedPath> left_over;  ///< Lists, maps and the like, which are read as `Value`s.
};

class ProtobufScanner final : public SchemaDecoder {
 public:
  ProtobufScanner(const pb::Descriptor& type, const WantedFields& wanted, std::span<ScannedField> found)
      : SchemaDecoder(wanted, found), types_(type) {
    std::vector<WantedPath> paths;
    for (const auto& [name, slot, required] : wanted.named) {
      if (!name.empty() && types_.root().has(name)) {
        known_.emplace_back(name, slot);
        paths.push_back({name, &scanned(slot)});
      } else if (required) {
        refusal_ = why_missing(name, types_.root().names());
      }
    }
    plan_for(types_.root(), paths, 0);
  }

  void decode(std::string_view record, Row& row) override {
    if (!refusal_.empty()) throw BadInput(refusal_);
    std::size_t values = 0;
    const MessageFields message(types_.root(), {&record, 1}, 0, values);
    for (const auto& [name, slot] : known_) row[slot] = message.at(name);
    if (const auto whole = wanted_fields().whole_record) {
      row[*whole] = types_.root().is_free_form() ? message.value() : message.object();
      if (row[*whole].kind() != Value::Kind::object)
        throw BadInput(fmt::format("{} is not a record; skip bad records", excerpt(row[*whole])));
    }
  }

  [[nodiscard]] bool has(std::string_view name) const override { return types_.root().has(name); }
  [[nodiscard]] std::vector<std::string> names() const override { return types_.root().names(); }

 private:
  using Action = TagPlan::Action;

  static constexpr std::size_t tags_in_table = 2048;
  static constexpr std::int32_t symbols_in_table = 1024;

  const MessagePlan& plan_for(const MessageType& type, const std::vector<WantedPath>& paths,
                              std::size_t depth) {
    MessagePlan& plan = plans_.emplace_back(MessagePlan{.type = &type, .depth = depth});
    std::vector<std::vector<WantedPath>> by_field(type.fields.size());
    for (const WantedPath& path : paths) {
      const auto step = type.is_free_form() ? std::nullopt : type.first_step(path.rest);
      if (step && is_scanned(type.fields[step->field], step->rest, depth)) {
        by_field[step->field].push_back({step->rest, path.found});
      } else {
        plan.left_over.push_back(path);
      }
    }
    for (std::size_t i = 0; i < type.fields.size(); ++i)
      plan.fields.push_back(plan_for_field(type.fields[i], std::move(by_field[i]), plan));
    give_marks(plan);
    const std::uint64_t last_number = type.numbers.empty() ? 0 : type.numbers.back().first;
    for (std::uint64_t bits = 0; bits < std::min<std::uint64_t>(8 * (last_number + 1), tags_in_table); ++bits)
      plan.by_tag.push_back(&plan.look_up({bits}));
    return plan;
  }

  static bool is_scanned(const FieldType& field, std::string_view rest, std::size_t depth) {
    if (field.is_list_or_map() || field.absent.kind() == Value::Kind::big_integer) return false;
    if (!field.spares.empty()) return false;
    if (field.message == nullptr) return true;
    const WellKnown well_known = field.message->well_known;
    return depth + 1 < max_nesting &&
           (!rest.empty() || well_known == WellKnown::wrapper || well_known == WellKnown::timestamp);
  }

  TagPlan plan_for_field(const FieldType& field, std::vector<WantedPath> paths, MessagePlan& outer) {
    if (paths.empty())
      return {field.wire_type == WireType::counted ? Action::pass_counted : Action::pass_word};
    if (field.message == nullptr) return plan_for_scalar(field, paths.front().found, outer);
    if (const auto whole = std::ranges::find(paths, "", &WantedPath::rest); whole != paths.end()) {
      if (field.message->well_known == WellKnown::wrapper && paths.size() == 1) {
        whole->rest = "value";
      } else if (paths.size() == 1) {
        return {.action = Action::keep_time, .found = whole->found};
      } else {
        outer.left_over.push_back({field.name, whole->found});
        paths.erase(whole);
      }
    }
    return {.action = Action::enter, .inner = &plan_for(*field.message, paths, outer.depth + 1)};
  }

  TagPlan plan_for_scalar(const FieldType& field, ScannedField* found, MessagePlan& outer) {
    if (const Value& absent = field.absent; absent.is_text()) {
      outer.defaults.push_back({.found = found, .kind = absent.kind(), .text = padded(absent.as_text())});
    } else if (!absent.is_null()) {
      outer.defaults.push_back({.found = found, .kind = absent.kind(), .word = absent.as_integer()});
    }
    TagPlan plan{
        .action = Action::keep_word, .kind = field.kind, .kept_as = Value::Kind::integer, .found = found};
    switch (field.kind) {
      case FieldType::Kind::text: plan.action = Action::keep_text; break;
      case FieldType::Kind::float32:
      case FieldType::Kind::float64: plan.kept_as = Value::Kind::real; break;
      case FieldType::Kind::boolean: plan.kept_as = Value::Kind::boolean; break;
      case FieldType::Kind::enumeration:
        plan.action = Action::keep_symbol;
        plan.symbols = table_of(*field.symbols);
        break;
      case FieldType::Kind::int64:
        if (field.wire_type == WireType::varint) plan.action = Action::keep_int64;
        break;
      default: break;
    }
    return plan;
  }

  std::span<const std::string_view> table_of(const Symbols& symbols) {
    std::vector<std::string_view>& table = symbol_tables_.emplace_back();
    for (const auto& [number, name] : symbols) {
      if (number < 0 || number >= symbols_in_table) continue;
      table.resize(static_cast<std::size_t>(number));
      table.push_back(padded(name));
    }
    return table;
  }

  /// A mark is for a field that must come, or whose second coming would do more than replace the first.
  void give_marks(MessagePlan& plan) {
    const std::vector<FieldType>& fields = plan.type->fields;
    std::uint64_t next = 1;
    const auto new_mark = [&] {
      has_enough_marks_ = has_enough_marks_ && next != 0;
      return std::exchange(next, next << 1U);
    };
    std::map<std::size_t, std::uint64_t> oneofs;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      TagPlan& field = plan.fields[i];
      const bool is_required = fields[i].label == FieldType::Label::required;
      if (const std::optional<std::size_t>& oneof = fields[i].oneof) {
        if (!oneofs.contains(*oneof)) oneofs[*oneof] = new_mark();
        field.mark = oneofs[*oneof];
      } else if (is_required || field.action == Action::enter || field.action == Action::keep_time) {
        field.mark = new_mark();
      }
      if (is_required) plan.required |= field.mark;
    }
  }

  void scan_fields(const char* text, std::span<const Located> records, std::span<bool> taken) override {
    if (!refusal_.empty() || !has_enough_marks_) return;
    const MessagePlan& root = plans_.front();
    for (std::size_t record = 0; record < records.size(); ++record) {
      try {
        values_ = 0;
        taken[record] = records[record].size <= max_values && walk(root, records[record].in(text), record);
      } catch (const BadInput&) {
        taken[record] = false;
      }
    }
  }

  /// Returns whether the message is plainly good.
  bool walk(const MessagePlan& plan, std::string_view bytes, std::size_t record) {
    for (const auto& [found, kind, word, text] : plan.defaults)
      kind == Value::Kind::text ? found->set_text(record, text) : found->set_word(record, kind, word);
    const std::span<const TagPlan* const> by_tag = plan.by_tag;
    std::uint64_t seen = 0;
    for (WireReader wire(bytes); !wire.at_end();) {
      const WireTag tag{wire.varint()};
      const TagPlan& field = tag.bits < by_tag.size() ? *by_tag[tag.bits] : plan.look_up(tag);
      if ((seen & field.mark) != 0 || !take(field, tag, wire, record)) return false;
      seen |= field.mark;
    }
    if (!plan.left_over.empty()) read_left_over(plan, bytes, record);
    return (seen & plan.required) == plan.required;
  }

  [[gnu::always_inline]] bool take(const TagPlan& field, WireTag tag, WireReader& wire, std::size_t record) {
    switch (field.action) {
      case Action::decline: return false;
      case Action::pass_word: wire.word(tag.type()); break;
      case Action::pass_counted: wire.counted(); break;
      case Action::keep_text: field.found->set_text(record, wire.counted()); break;
      case Action::keep_int64:
        field.found->set_word(record, Value::Kind::integer, static_cast<std::int64_t>(wire.varint()));
        break;
      case Action::keep_word: keep_word(field, wire.word(tag.type()), record); break;
      case Action::keep_symbol: {
        const std::uint64_t number = wire.varint();
        if (number >= field.symbols.size() || field.symbols[number].data() == nullptr) return false;
        field.found->set_text(record, field.symbols[number]);
        break;
      }
      case Action::keep_time: return keep_time(*field.found, wire.counted(), record);
      case Action::enter: return walk(*field.inner, wire.counted(), record);
    }
    return true;
  }

  static void keep_word(const TagPlan& field, std::uint64_t bits, std::size_t record) {
    const std::int64_t word = word_of(field.kind, bits);
    if (field.kind == FieldType::Kind::uint64 && word < 0) {
      field.found->set(record, unsigned_value(bits));
    } else {
      field.found->set_word(record, field.kept_as, word);
    }
  }

  static bool keep_time(ScannedField& found, std::string_view bytes, std::size_t record) {
    constexpr std::uint64_t seconds_tag = 1U << 3U;
    constexpr std::uint64_t nanos_tag = 2U << 3U;
    std::uint64_t seconds = 0;
    std::uint64_t nanos = 0;
    for (WireReader wire(bytes); !wire.at_end();) {
      const std::uint64_t tag = wire.varint();
      if (tag != seconds_tag && tag != nanos_tag) return false;
      (tag == seconds_tag ? seconds : nanos) = wire.varint();
    }
    const Timestamp time = time_of(static_cast<std::int64_t>(seconds), static_cast<std::int32_t>(nanos));
    found.set_word(record, Value::Kind::time, time.time_since_epoch().count());
    return true;
  }

  [[gnu::noinline]] void read_left_over(const MessagePlan& plan, std::string_view bytes, std::size_t record) {
    const MessageFields message(*plan.type, {&bytes, 1}, plan.depth, values_);
    for (const auto& [rest, found] : plan.left_over) found->set(record, message.at(rest));
  }

  TypeGraph types_;
  std::vector<std::pair<std::string_view, std::size_t>> known_;  // The named fields that it has, with slots.
  std::string refusal_;                                          // If a required field is missing.
  std::deque<MessagePlan> plans_;                                // The first is for the outermost.
  std::deque<std::vector<std::string_view>> symbol_tables_;
  bool has_enough_marks_ = true;
  std::size_t values_ = 0;  // Made of the message that is being scanned.
};

}  // namespace

std::unique_ptr<SchemaDecoder> message_decoder(const pb::Descriptor& type, const WantedFields& wanted_fields,
                                               std::span<ScannedField> scanned) {
  return std::make_unique<ProtobufScanner>(type, wanted_fields, scanned);
}

}  // namespace tidemark::io::detail::protobuf
