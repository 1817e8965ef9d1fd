#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "outputs.hpp"
#include "tidemark/stream.hpp"

// What becomes of the records that a job drops.

namespace tidemark::jobs {

class Origin;
class Projection;

/// Writes late records so that another run can read them. It is planned before its input exists.
class LateOutput {
 public:
  LateOutput(std::string address, const Origin& origin, Projection& projection);

  /// `late` is nothing if the job holds none of its `records` back.
  void write(const std::optional<Stream<Late<Row>>>& late, const Stream<Row>& records,
             const Projection& projection, const Outputs& outputs) const;

 private:
  std::string address_;
  Layout layout_;
  std::vector<std::size_t> sources_;  ///< Where a record has the values of all columns but the last.
};

void write_bad(const Stream<BadRecord>& records, const std::string& address, const Origin& origin,
               const Outputs& outputs);

/// Tells of the first bad record.
void report_first(const Stream<BadRecord>& records, Notify notify);

/// Tells of each bad record, up to a few a minute.
void report_each(const Stream<BadRecord>& records, Notify notify);

}  // namespace tidemark::jobs
