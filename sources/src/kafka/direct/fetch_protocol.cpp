#include "kafka/direct/fetch_protocol.hpp"

#include "kafka/direct/wire.hpp"

namespace tidemark::sources {

using std::int16_t;
using std::int32_t;
using std::int64_t;
using std::int8_t;

std::string encode(const FetchRequest& request) {
  WireWriter out;
  out.fixed<int16_t>(1);   // Fetch,
  out.fixed<int16_t>(10);  // and its version.
  out.fixed<int32_t>(request.id);
  out.sized<int16_t>(request.client);

  out.fixed<int32_t>(-1);  // From no replica.
  out.fixed<int32_t>(0);   // It waits for no time,
  out.fixed<int32_t>(0);   // and for no bytes.
  out.fixed<int32_t>(request.max_bytes);
  out.fixed<int8_t>(request.committed_only ? 1 : 0);
  out.fixed<int32_t>(0);   // It is in no session,
  out.fixed<int32_t>(-1);  // and starts none.

  out.fixed<int32_t>(1);
  out.sized<int16_t>(request.topic);
  out.fixed<int32_t>(1);
  out.fixed<int32_t>(request.partition);
  out.fixed<int32_t>(-1);  // Any epoch of the leader will do.
  out.fixed<int64_t>(request.offset);
  out.fixed<int64_t>(-1);  // Where a replica's log starts.
  out.fixed<int32_t>(request.max_bytes);
  out.fixed<int32_t>(0);  // Topics for a session to forget.
  return out.bytes();
}

FetchResponse decode_response(const FetchRequest& request, std::string_view bytes) {
  WireReader in(bytes);
  expect(in.fixed<int32_t>() == request.id, "it answers another request");
  in.skip<int32_t>();  // For how long a quota holds up the connection, which the broker enforces.
  expect(in.fixed<int16_t>() == 0, "the broker refuses the request");
  in.skip<int32_t>();  // The session.

  expect(in.fixed<int32_t>() == 1 && in.sized<int16_t>() == request.topic, "it is not of the topic");
  expect(in.fixed<int32_t>() == 1 && in.fixed<int32_t>() == request.partition, "it is not of the partition");
  expect(in.fixed<int16_t>() == 0, "the broker refuses the partition");
  in.skip<int64_t, int64_t, int64_t>();  // The log's end, its first open transaction and its start.

  FetchResponse response;
  for (auto left = in.fixed<int32_t>(); left > 0; --left)
    response.aborted.push_back({.producer = in.fixed<int64_t>(), .first_offset = in.fixed<int64_t>()});
  response.log = in.sized<int32_t>();
  return response;
}

}  // namespace tidemark::sources
