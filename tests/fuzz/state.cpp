#include "tidemark/testing/state.hpp"

#include "fuzz/target.hpp"
#include "state/patch.hpp"
#include "storage/store.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/testing/script.hpp"
#include "tidemark/tidemark.hpp"

// What a checkpoint's bytes become once RocksDB's checksums have passed them.

namespace tidemark::fuzz {
namespace {

using namespace std::chrono_literals;
using testing::at;

void run_job(const StateOptions& stored, bool stops) {
  testing::Script<int> records;
  records.add(1, at(1s)).advance_watermark(at(5s)).add(1, at(2s)).add(2, at(6s)).add(1, at(3s));
  Pipeline pipeline;
  const auto keyed = pipeline.read(records.source()).key_by(std::identity{});
  const Firing firing{.trigger = after_watermark().early(after_delay(1s)).late(after_count(1)),
                      .allowed_lateness = 1min,
                      .mode = Mode::retracting};
  keyed.window(sessions(2s), firing).combine(count()).for_each([](const auto&) {});
  keyed.window(sliding(4s, 2s)).combine(quantile(0.5)).for_each([](const auto&) {});
  keyed.deduplicate(1min).for_each([](int) {});
  pipeline.run({.threads = 1, .batch_size = 1, .state = stored, .on_checkpoint = [&](const Checkpoint&) {
                  if (stops && pipeline.progress().read >= 3) pipeline.stop();
                }});
}

const tidemark::detail::WriteBatch& sound_entries() {
  static const tidemark::detail::WriteBatch entries = [] {
    const StateOptions stored = testing::state_in_memory();
    run_job(stored, true);
    tidemark::detail::WriteBatch all;
    stored.store->scan("", "\xFF", [&](std::string_view key, std::string_view value) {
      all.put(std::string(key), std::string(value));
      return true;
    });
    return all;
  }();
  return entries;
}

/// The first byte picks an entry of a sound checkpoint, and the rest takes its place.
bool run_checkpoint(std::string_view input) {
  if (input.empty()) return false;
  tidemark::detail::WriteBatch entries = sound_entries();
  entries.list[static_cast<std::uint8_t>(input.front()) % entries.list.size()].value = input.substr(1);
  const StateOptions stored = testing::state_in_memory();
  stored.store->write(entries);
  accepts([&] { return inspect_state(stored); });
  return accepts([&] { run_job(stored, false); });
}

Inputs checkpoint_seeds() {
  Inputs seeds;
  for (const auto& entry : sound_entries().list)
    seeds.push_back(static_cast<char>(seeds.size()) + entry.value);
  return seeds;
}

/// A job's aggregates store values. The rest has the shapes of users' own types, and of Beam's elements.
using EveryCodec =
    std::tuple<Value, std::variant<std::string, std::int64_t, double>, std::optional<Timestamp>,
               std::vector<std::string>, std::map<std::string, std::size_t>>;

std::string bytes_of(const EveryCodec& value) {
  Encoder out;
  encode(value, out);
  return std::string(out.bytes());
}

EveryCodec decoded_from(std::string_view bytes) {
  Decoder in(bytes);
  return decode<EveryCodec>(in);
}

bool run_encoded_value(std::string_view input) {
  EveryCodec value;
  if (!accepts([&] { value = decoded_from(input); })) return false;
  static_cast<void>(to_string(std::get<Value>(value)));
  const std::string again = bytes_of(value);
  require(bytes_of(decoded_from(again)) == again, "a value is read as it is written");
  return true;
}

Inputs encoded_value_seeds() {
  const Value list =
      Value::list({Value::real(0.5), Value::cell("07"), Value::time(at(1s)), Value::boolean(true),
                   Value::big_integer("123456789012345678901234567890"), Value{}});
  return {bytes_of({Value::object({{"a", list}}), "key", at(2s), {"x", ""}, {{"y", 1}}}),
          bytes_of({Value::integer(-1), 2.5, std::nullopt, {}, {}})};
}

bool run_patch(std::string_view input) {
  const auto body_after = [&](const tidemark::detail::Pieces& earlier) {
    std::optional<std::string> body;
    accepts([&] {
      const tidemark::detail::Pieces pieces = tidemark::detail::patched(earlier, input);
      std::string& joined = body.emplace();
      for (const std::string_view piece : pieces) joined += piece;
    });
    return body;
  };
  const std::optional<std::string> body = body_after({"the earlier body"});
  require(body_after({"", "the", " earl", "", "ier body"}) == body, "a patch does not depend on the pieces");
  return body.has_value();
}

Inputs patch_seeds() { return {"\3new\2\11\1x\4\1"}; }

}  // namespace

constexpr Harness harness::checkpoint{run_checkpoint, checkpoint_seeds};
constexpr Harness harness::encoded_value{run_encoded_value, encoded_value_seeds};
constexpr Harness harness::patch{run_patch, patch_seeds};

}  // namespace tidemark::fuzz
