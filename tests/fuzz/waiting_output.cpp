#include <fcntl.h>

#include "commit/spool.hpp"
#include "fuzz/target.hpp"
#include "parts/row_log.hpp"
#include "tidemark/sinks/detail/outgoing_message.hpp"

// The files and records in which output waits for its commit.

namespace tidemark::fuzz {
namespace {

using namespace sinks;
using io::detail::Descriptor;

void append_outgoing(std::string& bytes, const OutgoingMessage& message) {
  MessageAppender appender(bytes, message.time);
  bytes += message.key.value_or("");
  appender.end_key(message.key.has_value());
  bytes += message.payload.value_or("");
  appender.end_payload(!message.payload);
  appender.finish(message.headers);
}

bool run_outgoing_messages(std::string_view input) {
  const auto parts = [](const OutgoingMessage& m) { return std::tuple(m.key, m.payload, m.time, m.headers); };
  while (!input.empty()) {
    OutgoingMessage message;
    if (!accepts([&] { message = take_message(input); })) return false;
    std::string written;
    append_outgoing(written, message);
    std::string_view rest = written;
    require(parts(take_message(rest)) == parts(message) && rest.empty(),
            "a message is read as it is written");
  }
  return true;
}

Inputs outgoing_messages_seeds() {
  std::string bytes;
  append_outgoing(bytes, {.key = "k", .time = 5});
  append_outgoing(bytes, {.payload = "p", .headers = MessageHeaders("\2a\2b")});
  return {bytes};
}

bool run_spool(std::string_view input) {
  constexpr std::string_view appended = "waiting";
  const Descriptor file(open(scratch_file("spool", input).c_str(), O_RDONLY | O_CLOEXEC));
  std::string read;
  const bool is_read = accepts([&] {
    for (SpoolReader reader(file, "spool", appended.size()); !reader.at_end();) read += reader.next();
  });
  require(!is_read || read.size() == appended.size(), "a spool gives as much as was appended");
  return is_read;
}

Inputs spool_seeds() { return project_files("tests/fuzz/seeds", ".spool"); }

/// A log of two chunks, in a folder of its own.
struct SoundLog {
  SoundLog() {
    fs::create_directory(folder);
    for (const char* chunk : {"first", "second"}) log.append(chain, chunk);
    log.flush();
    segment = fs::directory_iterator(folder)->path().filename();
    bytes = project_files(folder.native(), fs::path(segment).extension().native());
  }

  fs::path folder = scratch_file("rows", "").concat(".d");
  RowLog log{folder, "owner"};
  ChunkChain chain;
  std::string segment;
  Inputs bytes;
};

const SoundLog& sound_log() {
  static const SoundLog log;
  return log;
}

/// The input takes the place of the log's file.
bool run_row_log(std::string_view input) {
  const SoundLog& sound = sound_log();
  scratch_file("rows.d/" + sound.segment, input);
  return accepts([&] { sound.log.read(sound.chain, [](std::string_view) {}); });
}

Inputs row_log_seeds() { return sound_log().bytes; }

}  // namespace

constexpr Harness harness::outgoing_messages{run_outgoing_messages, outgoing_messages_seeds};
constexpr Harness harness::row_log{run_row_log, row_log_seeds};
constexpr Harness harness::spool{run_spool, spool_seeds};

}  // namespace tidemark::fuzz
