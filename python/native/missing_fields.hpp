#pragma once

#include <string>

#include "tidemark/io/detail/seen_fields.hpp"
#include "tidemark/jobs/job.hpp"

namespace tidemark::python {

/// Dicts have no schema, so a misspelt field shows only at the end, as one that none of them had.
class MissingFieldJudge {
 public:
  /// `whose` names the source or the step, as in `steps.parse`.
  MissingFieldJudge(const jobs::JobSpec& job, std::string whose);

  /// Throws `InvalidPipeline` for such a field. It only warns if the field may be another's: that of another
  /// input of a union, of an earlier run, or of records yet to come.
  void operator()(const io::detail::SeenFields& census) const;

 private:
  std::string whose_;
  bool is_sure_;
  Notify notify_;
};

}  // namespace tidemark::python
