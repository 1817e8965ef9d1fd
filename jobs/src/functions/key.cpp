#include "tidemark/jobs/key.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>

#include "tidemark/detail/prefetch.hpp"
#include "tidemark/io/detail/decimal.hpp"

// A key is its fields' identities, each a tag and a payload, and then their spellings. Those are left out
// when every identity is its own spelling, so that the usual key costs two bytes more than its text.

namespace tidemark::jobs {
namespace {

using Kind = Value::Kind;

// The low bit of a tag says that another field follows.
enum FieldTag : std::uint8_t { null_tag = 0, whole_tag = 2, text_tag = 4 };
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

[[gnu::noinline]] Spelling put_identity(const Value& value, std::uint8_t flags, Encoder& encoder) {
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

/// Whether text is its own identity and its own spelling.
bool is_word(std::string_view text) {
  return text.empty() || !may_start_number(text[0]) || !whole_number(text);
}

/// Most keys are one such text.
bool put_if_word(std::string_view text, Encoder& encoder) {
  if (!is_word(text)) return false;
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

using io::detail::Vector;
using tidemark::detail::EncodedKeys;
using tidemark::detail::Selection;
using tidemark::detail::ShortBytes;

/// Writes a text of up to 16 bytes without a branch on its length. Returns null unless it is a word.
[[gnu::always_inline]] inline char* put_short_word(const Vector::Heads::Head& head, std::uint8_t tag,
                                                   char* out) {
  if (head.size - 1 >= sizeof(ShortBytes) || may_start_number(static_cast<char>(head.words[0])))
    return nullptr;
  out[0] = static_cast<char>(tag);
  std::memcpy(out + 1, head.words.data(), sizeof(std::uint64_t));
  std::memcpy(out + 1 + sizeof(std::uint64_t), &head.words[1], sizeof(std::uint64_t));
  out[head.size + 1] = 0;
  return out + head.size + 2;
}

/// How many bytes are zeros, or would have to be escaped.
std::size_t count_escapable(std::string_view bytes) {
  // A loop of fixed length, with a count of one byte, is one that every compiler vectorises.
  constexpr std::size_t block = 64;
  const auto is_escapable = [](char byte) {
    return static_cast<std::uint8_t>(byte) <= tidemark::detail::text_escape;
  };
  std::size_t count = 0;
  for (; bytes.size() >= block; bytes.remove_prefix(block)) {
    std::uint8_t in_block = 0;
    for (std::size_t i = 0; i < block; ++i) in_block += static_cast<std::uint8_t>(is_escapable(bytes[i]));
    count += in_block;
  }
  return count + static_cast<std::size_t>(std::ranges::count_if(bytes, is_escapable));
}

/// Encodes keys of such words from `first` on, and returns the first element that has another. Returns
/// nothing, and keeps none, if any had a byte to escape, which is rare and so is looked for in all at once.
template <class HeadOf>
std::optional<std::size_t> put_short_words(std::span<const Vector::Heads> fields, Selection selection,
                                           std::size_t first, EncodedKeys& keys, HeadOf head_of) {
  char* const begin = keys.encoder.room((selection.size - first) * fields.size() * (sizeof(ShortBytes) + 2));
  const char* const start = keys.encoder.bytes().data();
  EncodedKeys::Ends* const ends = keys.ends.data();
  const Vector::Heads last = fields.back();
  char* kept = begin;
  std::size_t next = first;
  for (; next < selection.size; ++next) {
    const std::size_t row = selection[next];
    char* out = kept;
    for (std::size_t i = 0; i + 1 < fields.size() && out != nullptr; ++i)
      out = put_short_word(head_of(fields[i], row), text_tag | more_follow, out);
    if (out != nullptr) out = put_short_word(head_of(last, row), text_tag, out);
    if (out == nullptr) break;
    kept = out;
    tidemark::detail::prefetch_to_write_after(out);
    tidemark::detail::prefetch_to_write_after(&ends[next]);
    ends[next] = {0, static_cast<std::uint32_t>(out - start)};
  }
  if (count_escapable({begin, kept}) != (next - first) * fields.size()) return std::nullopt;
  keys.encoder.keep(kept);
  return next;
}

bool holds_texts(const Vector* field) {
  return field->holds_only(Kind::text) || field->holds_only(Kind::cell);
}

/// Returns false, having written nothing, unless each field is its own spelling: an integer, a word or null.
bool put_if_plain(std::span<const Vector* const> fields, std::size_t row, Encoder& encoder) {
  for (const Vector* field : fields) {
    if (field->holds(Kind::integer)) continue;
    if (!field->holds(Kind::text) && !field->holds(Kind::cell)) return false;
    if (!field->is_null(row) && !is_word(field->text(row))) return false;
  }
  for (const Vector* const& field : fields) {
    const std::uint8_t flags = &field == &fields.back() ? 0 : more_follow;
    if (field->is_null(row)) {
      encoder.put_byte(null_tag | flags);
    } else if (field->holds(Kind::integer)) {
      encoder.put_byte(whole_tag | flags);
      encoder.put_signed(field->words()[row]);
    } else {
      encoder.put_byte(text_tag | flags);
      encoder.put_text(field->text(row));
    }
  }
  encoder.end_identity();
  return true;
}

/// Encodes the keys of a batch, each in the quickest of the three ways that suits it.
void put_keys(const tidemark::detail::Batch& batch, std::span<const std::size_t> positions,
              EncodedKeys& keys) {
  if (batch.size() == 0) return;
  const io::detail::Vectors& rows = tidemark::detail::values_of<Row>(batch.values());
  const Selection selection = batch.selection();
  boost::container::small_vector<const Vector*, 4> vectors;
  for (const std::size_t position : positions) vectors.push_back(&rows.field(position));
  const std::span<const Vector* const> fields{vectors.data(), vectors.size()};
  boost::container::small_vector<Vector::Heads, 4> heads;
  for (const Vector* field : fields) heads.push_back(field->heads());
  const bool are_inline =
      std::ranges::all_of(fields, [](const Vector* field) { return Vector::Heads::are_inline(*field); });
  const auto put_words = [&](std::size_t first) {
    const std::span<const Vector::Heads> all{heads.data(), heads.size()};
    return are_inline
               ? put_short_words(all, selection, first, keys,
                                 [](Vector::Heads texts, std::size_t row) { return texts.of_inline(row); })
               : put_short_words(all, selection, first, keys,
                                 [](Vector::Heads texts, std::size_t row) { return texts[row]; });
  };
  bool may_be_words = !fields.empty() && std::ranges::all_of(fields, holds_texts);
  for (std::size_t i = 0; i < selection.size; keys.end_key(i++)) {
    const std::optional<std::size_t> next = may_be_words ? put_words(i) : std::nullopt;
    may_be_words = next.has_value();
    i = next.value_or(i);
    if (i == selection.size) return;
    if (!put_if_plain(fields, selection[i], keys.encoder))
      rows.with(selection[i], [&](const Row& row) { put_fields({&row, positions}, keys.encoder); });
  }
}

Value get_identity(std::uint8_t tag, Decoder& decoder) {
  const int kind = tag & ~more_follow;
  if (kind == null_tag) return {};
  return kind == whole_tag ? Value::integer(decoder.get_signed()) : Value::text(decoder.get_text());
}

}  // namespace

[[gnu::flatten]] void encode_identity(const Value& value, Encoder& encoder) {
  if (!value.is_text() || !put_if_word(value.as_text(), encoder)) put_identity(value, 0, encoder);
}

tidemark::detail::KeyFunctions<Row> keys_at(const std::vector<std::size_t>& positions) {
  const auto one = [positions](const Row& row, Encoder& encoder) { encode(Key{&row, positions}, encoder); };
  return {one, [positions](tidemark::detail::BatchCursor& cursor, tidemark::detail::EncodedKeys& keys) {
            put_keys(cursor.input(), positions, keys);
          }};
}

void append_key(std::string_view key, std::span<io::detail::Vector> fields) {
  const bool is_one_text = key.size() > 2 && key.front() == text_tag && key.back() == 0;
  if (const std::string_view text = is_one_text ? key.substr(1, key.size() - 2) : "";
      is_one_text && std::ranges::all_of(text, [](char byte) {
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
