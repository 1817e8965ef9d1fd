#include "key.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>

#include "tidemark/io/detail/decimal.hpp"

// A key is its fields' identities, each a tag and a payload, and then their spellings. Those are left out
// when every identity is its own spelling, so that the usual key costs two bytes more than its text.

namespace tidemark::jobs {
namespace {

using Kind = Value::Kind;

// The low bit of a tag says that another field follows.
enum Tag : std::uint8_t { null_tag = 0, whole_tag = 2, text_tag = 4 };
constexpr std::uint8_t more_follow = 1;

enum class Spelling : std::uint8_t { as_identity, digits, other };

/// The number that `text` spells in the one usual way, but for a `.0` at its end.
std::optional<std::int64_t> whole_number(std::string_view text) {
  if (text.empty() || text[0] > '9' || text.starts_with("-0")) return std::nullopt;
  if (text.size() > 1 && text[0] == '0' && text[1] != '.') return std::nullopt;
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view rest = text.substr(end - text.data());
  const bool only_zeros = rest.starts_with(".0") && rest.find_first_not_of('0', 1) == std::string_view::npos;
  return error == std::errc{} && (rest.empty() || only_zeros) ? std::optional{number} : std::nullopt;
}

std::optional<std::int64_t> whole_number(const Value& value) {
  if (value.is_text() || value.kind() == Kind::decimal) return whole_number(value.as_text());
  if (value.kind() == Kind::integer) return value.as_integer();
  if (value.kind() != Kind::real) return std::nullopt;
  const double real = value.as_real();
  if (real < -0x1p63 || real >= 0x1p63 || std::trunc(real) != real) return std::nullopt;
  return static_cast<std::int64_t>(real);
}

Spelling put_identity(const Value& value, std::uint8_t flags, Encoder& encoder) {
  if (value.is_null()) {
    encoder.put_byte(null_tag | flags);
    return Spelling::as_identity;
  }
  if (const auto number = whole_number(value)) {
    encoder.put_byte(whole_tag | flags);
    encoder.put_signed(*number);
    if (value.kind() == Kind::integer) return Spelling::as_identity;
    return value.is_text() && value.as_text().find('.') == std::string_view::npos ? Spelling::digits
                                                                                  : Spelling::other;
  }
  encoder.put_byte(text_tag | flags);
  if (value.is_text()) {
    encoder.put_text(value.as_text());
    return Spelling::as_identity;
  }
  encoder.put_text(value.kind() == Kind::decimal ? io::detail::Decimal::of(value).json() : to_string(value));
  return Spelling::other;
}

bool may_start_number(char first) { return first == '-' || (first >= '0' && first <= '9'); }

/// Most keys are one text that starts as no number does.
bool put_if_word(std::string_view text, Encoder& encoder) {
  if (text.empty() || may_start_number(text[0])) return false;
  encoder.put_byte(text_tag);
  encoder.put_text(text);
  encoder.end_identity();
  return true;
}

[[gnu::noinline]] void put_fields(const Key& key, Encoder& encoder) {
  const std::size_t count = key.positions.size();
  boost::container::small_vector<Spelling, 8> spellings;
  bool respelled = false;
  for (std::size_t i = 0; i < count; ++i) {
    spellings.push_back(put_identity((*key.row)[key.positions[i]], i + 1 < count ? more_follow : 0, encoder));
    respelled = respelled || spellings.back() != Spelling::as_identity;
  }
  encoder.end_identity();
  for (std::size_t i = 0; respelled && i < count; ++i) {
    encoder.put_byte(static_cast<std::uint8_t>(spellings[i]));
    if (spellings[i] == Spelling::other) encode((*key.row)[key.positions[i]], encoder);
  }
}

/// Encodes short words from `first` on, 16 bytes at a time, and returns the first element that is not one.
std::size_t put_short_words(const io::detail::Vector& field, tidemark::detail::Selection selection,
                            std::size_t first, tidemark::detail::EncodedKeys& keys) {
  using tidemark::detail::ShortBytes;
  constexpr std::size_t longest = sizeof(ShortBytes);
  char* out = keys.encoder.room((selection.size - first) * (longest + 2));
  const char* const start = keys.encoder.bytes().data();
  tidemark::detail::EncodedKeys::Ends* const ends = keys.ends.data();
  for (; first < selection.size; ++first) {
    const std::size_t size = field.text(selection[first]).size();
    if (size == 0 || size > longest) break;
    const ShortBytes head = field.head(selection[first]);
    const ShortBytes used = tidemark::detail::mask_of_first(size);
    if (may_start_number(static_cast<char>(head[0])) ||
        tidemark::detail::has_byte_to_escape(head[0] | ~used[0]) ||
        tidemark::detail::has_byte_to_escape(head[1] | ~used[1])) {
      break;
    }
    out[0] = text_tag;
    std::memcpy(out + 1, head.data(), sizeof(std::uint64_t));
    std::memcpy(out + 1 + sizeof(std::uint64_t), &head[1], sizeof(std::uint64_t));
    out[size + 1] = 0;
    out += size + 2;
    ends[first] = {0, static_cast<std::uint32_t>(out - start)};
  }
  keys.encoder.keep(out);
  return first;
}

/// Encodes keys of one field, and returns true, if that is all text or all integers.
bool put_vector(const tidemark::detail::Batch& batch, std::size_t position,
                tidemark::detail::EncodedKeys& keys) {
  const io::detail::Vectors& rows = tidemark::detail::values_of<Row>(batch.values());
  const io::detail::Vector& field = rows.field(position);
  const tidemark::detail::Selection selection = batch.selection();
  if (field.holds_only(Kind::integer)) {
    for (std::size_t i = 0; i < selection.size; keys.end_key(i++)) {
      keys.encoder.put_byte(whole_tag);
      keys.encoder.put_signed(field.words()[selection[i]]);
    }
    return true;
  }
  if (!field.holds_only(Kind::text) && !field.holds_only(Kind::cell)) return false;
  for (std::size_t i = 0; (i = put_short_words(field, selection, i, keys)) < selection.size;
       keys.end_key(i++)) {
    if (!put_if_word(field.text(selection[i]), keys.encoder))
      rows.with(selection[i], [&](const Row& row) { put_fields({&row, {&position, 1}}, keys.encoder); });
  }
  return true;
}

Value get_identity(std::uint8_t tag, Decoder& decoder) {
  const int kind = tag & ~more_follow;
  if (kind == null_tag) return {};
  return kind == whole_tag ? Value::integer(decoder.get_signed()) : Value::text(decoder.get_text());
}

}  // namespace

void encode_identity(const Value& value, Encoder& encoder) { put_identity(value, 0, encoder); }

tidemark::detail::KeyFunctions<Row> keys_at(const std::vector<std::size_t>& positions) {
  const auto one = [positions](const Row& row, Encoder& encoder) { encode(Key{&row, positions}, encoder); };
  tidemark::detail::KeyFunctions<Row> functions = tidemark::detail::key_functions<Row>(one);
  if (positions.size() != 1) return functions;
  functions.all = [position = positions.front(), any = std::move(functions.all)](
                      tidemark::detail::Pass& pass, tidemark::detail::EncodedKeys& keys) {
    if (!put_vector(pass.input(), position, keys)) any(pass, keys);
  };
  return functions;
}

void append_key(std::string_view key, std::span<io::detail::Vector> fields) {
  const bool is_word = key.size() > 2 && key.front() == text_tag && key.back() == 0;
  if (const std::string_view text = is_word ? key.substr(1, key.size() - 2) : "";
      is_word && std::ranges::all_of(text, [](char byte) {
        return static_cast<std::uint8_t>(byte) > tidemark::detail::text_escape;
      })) {
    fields.front().push_text(Kind::text, text);
    return;
  }
  Decoder decoder{key};
  Row values = decode<Key>(decoder);
  if (values.size() != fields.size()) throw Error("a stored key does not have the step's fields");
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i].push_back(std::move(values[i]));
}

}  // namespace tidemark::jobs

namespace tidemark {

using jobs::Spelling;

void Codec<jobs::Key>::encode(const jobs::Key& key, Encoder& encoder) {
  const Value* const only = key.positions.size() == 1 ? &(*key.row)[key.positions[0]] : nullptr;
  if (only == nullptr || !only->is_text() || !jobs::put_if_word(only->as_text(), encoder))
    jobs::put_fields(key, encoder);
}

Row Codec<jobs::Key>::decode(Decoder& decoder) {
  Row fields;
  for (bool more = !decoder.at_end(); more;) {
    const std::uint8_t tag = decoder.get_byte();
    more = (tag & jobs::more_follow) != 0;
    fields.push_back(jobs::get_identity(tag, decoder));
  }
  if (decoder.at_end()) return fields;
  for (Value& field : fields) {
    const auto spelling = static_cast<Spelling>(decoder.get_byte());
    if (spelling == Spelling::digits) field = Value::text(to_string(field));
    if (spelling == Spelling::other) field = tidemark::decode<Value>(decoder);
  }
  return fields;
}

}  // namespace tidemark
