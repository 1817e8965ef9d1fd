#include "bigquery/loader.hpp"

#include <fmt/core.h>

#include "tidemark/io/detail/google_upload.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::sinks {

using io::detail::BackOff;
using io::detail::describe_errors;
using io::detail::HttpReply;
using io::detail::is_passing;
using io::detail::member_of;
using io::detail::Outage;
using io::detail::ResumableUpload;
using io::detail::text_of;
using io::detail::to_json;
using io::detail::uninterrupted;
using io::detail::url_escaped;

namespace {

constexpr long id_is_taken = 409;

class Loader {
 public:
  Loader(GoogleApi& api, const Load& load, const Descriptor& rows)
      : api_(api), load_(load), rows_(rows), action_("load rows into " + load.table) {}

  void run() {
    Outage outage = api_.outage();
    for (int attempt = 1;; ++attempt) {
      const std::string id = fmt::format("{}_{}", load_.id, attempt);
      const Value earlier = look_up(id);
      const Value status = outcome_of(id, earlier);
      const Value& error = member_of(status, "errorResult");
      if (error.is_null()) return outage.end();
      // Whatever failed an earlier run's job may have been mended since.
      if (!earlier.is_null()) continue;
      const std::string failure =
          fmt::format("the job {} failed: {}", id, describe_errors(error, member_of(status, "errors")));
      if (!is_passing(error)) throw Error(fmt::format("cannot {}: {}", action_, failure));
      outage.wait(failure);
    }
  }

 private:
  [[nodiscard]] std::string jobs_path() const {
    return "/bigquery/v2/projects/" + url_escaped(load_.project) + "/jobs";
  }

  [[nodiscard]] std::string job_path(std::string_view id) const {
    return fmt::format("{}/{}?location={}", jobs_path(), url_escaped(id), url_escaped(load_.location));
  }

  Value look_up(const std::string& id) { return api_.find(job_path(id), action_); }

  Value outcome_of(const std::string& id, const Value& earlier) try {
    may_exist_ = !earlier.is_null();
    return final_status(earlier.is_null() ? start(id) : earlier);
  } catch (const Error& error) {
    if (!may_exist_) throw;
    throw Error(fmt::format("{}. The job {} may load the rows all the same", error.what(), id));
  }

  Value final_status(Value job) {
    const std::string path = job_path(text_of(member_of(member_of(job, "jobReference"), "jobId")));
    const auto ask = [&] {
      HttpReply reply = api_.attempt({.url = path});
      if (reply.status == 404) reply.trouble = "it does not find a job that it has begun";
      return reply;
    };
    for (BackOff back_off; text_of(member_of(member_of(job, "status"), "state")) != "DONE";) {
      back_off.pause();
      job = api_.json_of(api_.outage().outlast(ask), action_);
    }
    return member_of(job, "status");
  }

  Value start(const std::string& id) {
    for (Outage outage = api_.outage();;) {
      const HttpReply reply = load_.size == 0 ? upload_nothing(job_named(id)) : upload(job_named(id));
      if (reply.trouble.empty() && reply.status != id_is_taken) return api_.json_of(reply, action_);
      // Either way, a job may have come of it.
      if (Value job = look_up(id); !job.is_null()) return job;
      outage.wait(reply.trouble.empty() ? fmt::format("HTTP {} for an upload", reply.status) : reply.trouble);
    }
  }

  [[nodiscard]] std::string job_named(const std::string& id) const {
    const Value reference = Value::object({{"projectId", Value::text(load_.project)},
                                           {"jobId", Value::text(id)},
                                           {"location", Value::text(load_.location)}});
    return fmt::format(R"({{"jobReference":{},"configuration":{{"load":{}}}}})", to_json(reference),
                       load_.configuration);
  }

  /// A resumable upload ends with its last byte, so it needs one.
  HttpReply upload_nothing(const std::string& job) {
    may_exist_ = true;
    // No line of the job is a boundary, as its JSON is all on one.
    const std::string parts = "--part\r\nContent-Type: application/json\r\n\r\n" + job +
                              "\r\n--part\r\nContent-Type: application/octet-stream\r\n\r\n\r\n--part--\r\n";
    return api_.send({.method = "POST",
                      .url = "/upload" + jobs_path() + "?uploadType=multipart",
                      .headers = {"Content-Type: multipart/related; boundary=part"},
                      .body = parts});
  }

  HttpReply upload(const std::string& job) {
    return ResumableUpload(
               api_, "/upload" + jobs_path(), load_.size, action_,
               [this](std::uint64_t offset, std::size_t count) { return piece_at(offset, count); })
        .attempt(job);
  }

  std::string piece_at(std::uint64_t offset, std::size_t count) {
    std::string piece(count, '\0');
    const auto read = [&] { return pread(rows_.get(), piece.data(), count, static_cast<off_t>(offset)); };
    if (count > 0 && uninterrupted(read) != std::ssize(piece)) {
      throw Error(
          fmt::format("cannot {}: the file that held them is gone or cut short; put the state "
                      "directory back as it was, or use new state",
                      action_));
    }
    may_exist_ = may_exist_ || offset + count == load_.size;
    return piece;
  }

  GoogleApi& api_;
  const Load& load_;
  const Descriptor& rows_;
  std::string action_;
  bool may_exist_ = false;  // BigQuery may have all that it needs to run the current job.
};

}  // namespace

void complete(GoogleApi& api, const Load& load, const Descriptor& rows) { Loader(api, load, rows).run(); }

}  // namespace tidemark::sinks
