#include "tidemark/io/detail/google_upload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace tidemark::io::detail {
namespace {

constexpr int most_questions = 3;
constexpr long resume_incomplete = 308;

/// `Range: bytes=0-99` says that 100 have come, and its absence that none has.
std::uint64_t bytes_received(const HttpReply& reply) {
  const std::string_view range = reply.header("range");
  std::uint64_t last = 0;
  const std::string_view digits = range.substr(range.find('-') + 1);
  return std::from_chars(digits.begin(), digits.end(), last).ec == std::errc{} ? last + 1 : 0;
}

}  // namespace

HttpReply ResumableUpload::attempt(const std::string& metadata) {
  HttpReply reply = api_.send(
      {.method = "POST",
       .url = path_ + "?uploadType=resumable",
       .headers = {"Content-Type: application/json", "X-Upload-Content-Type: application/octet-stream",
                   fmt::format("X-Upload-Content-Length: {}", size_)},
       .body = metadata});
  if (!reply.is_success()) return reply;
  // Only the query is taken, so that no answer can send the bytes and the token elsewhere.
  const std::string_view location = reply.header("location");
  const std::size_t query = location.find('?');
  if (query == std::string_view::npos) api_.fail(reply, action_);
  reply = send_pieces(path_ + std::string(location.substr(query)));
  if (reply.status == 404 || reply.status == 410)
    reply.trouble = fmt::format("HTTP {} for an upload", reply.status);
  return reply;
}

HttpReply ResumableUpload::send_pieces(const std::string& session) {
  Outage outage = api_.outage();
  for (std::uint64_t received = 0;;) {
    const std::string piece = read_(received, std::min(piece_size, size_ - received));
    const bool is_last = received + piece.size() == size_;
    HttpReply reply = api_.attempt(put(session, received, piece));
    const bool in_doubt = !reply.trouble.empty();
    for (int questions = 0; !reply.trouble.empty(); ++questions) {
      // A complete upload repeats its answer, even if that was a refusal for now.
      if (is_last && reply.status >= 400 && questions >= most_questions) return reply;
      outage.wait(reply.trouble);
      reply = api_.attempt(put(session, received, {}));
    }
    if (reply.status != resume_incomplete) {
      outage.end();
      return reply;
    }
    const std::uint64_t before = std::exchange(received, std::min(bytes_received(reply), size_));
    if (received > before) {
      outage.end();
    } else if (!in_doubt) {
      outage.wait("an upload makes no progress");
    }
  }
}

/// With no piece, it asks how far the upload has come.
HttpRequest ResumableUpload::put(const std::string& session, std::uint64_t offset,
                                 std::string_view piece) const {
  const std::string range = piece.empty() ? "*" : fmt::format("{}-{}", offset, offset + piece.size() - 1);
  return {.method = "PUT",
          .url = session,
          .headers = {"Content-Type: application/octet-stream",
                      fmt::format("Content-Range: bytes {}/{}", range, size_)},
          .body = piece};
}

}  // namespace tidemark::io::detail
