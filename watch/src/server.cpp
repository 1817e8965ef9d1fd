#include "tidemark/watch/server.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <optional>

#include "assets.hpp"
#include "http.hpp"
#include "observation.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::watch {
namespace {

constexpr Seconds patience{3};
constexpr std::size_t most_history = 600;

std::int64_t resident_bytes() {
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

/// Files come and go meanwhile, so an error only leaves one out.
std::optional<std::int64_t> bytes_under(const std::string& directory) {
  if (directory.empty()) return std::nullopt;
  std::int64_t total = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator file{directory, error}; file != end(file);
       file.increment(error)) {
    const std::uintmax_t size = file->file_size(error);
    if (!error) total += static_cast<std::int64_t>(size);
  }
  return total;
}

Page readiness(LiveStatus::Phase phase) {
  if (is_active(phase)) return {.body = "active\n"};
  if (phase == LiveStatus::Phase::standby) return {.status = 503, .body = "standby\n"};
  return {.status = 503, .body = phase == LiveStatus::Phase::starting ? "starting\n" : "ended\n"};
}

}  // namespace

class Server::Site {
 public:
  Site(const Pipeline& pipeline, ServerOptions options)
      : pipeline_(pipeline),
        options_(std::move(options)),
        outline_(pipeline.outline()),
        http_(options_.address,
              {[this](std::string_view path) { return get(path); }, [this] { take_sample(); }}) {}

  [[nodiscard]] const std::string& url() const { return http_.url(); }

  void show_failure(std::string reason) {
    const std::scoped_lock lock{mutex_};
    failure_ = std::move(reason);
  }

  void detach() {
    const std::scoped_lock lock{mutex_};
    if (!last_) last_ = pipeline_.live_status();
  }

 private:
  LiveStatus status() {
    const std::scoped_lock lock{mutex_};
    LiveStatus run = last_ ? *last_ : pipeline_.live_status();
    if (!failure_.empty()) {
      run.phase = LiveStatus::Phase::failed;
      run.failure = failure_;
    }
    return run;
  }

  Page get(std::string_view path) {
    constexpr std::string_view json = "application/json";
    if (path == "/") return {200, "text/html; charset=utf-8", std::string{assets::html}};
    if (path == "/dashboard.css") return {200, "text/css; charset=utf-8", std::string{assets::css}};
    if (path == "/dashboard.js") return {200, "text/javascript; charset=utf-8", std::string{assets::js}};
    if (path == "/status") return {200, json, status_json(observe(), outline_, options_) + '\n'};
    if (path == "/history") return {200, json, fmt::format("[{}]\n", fmt::join(history_, ","))};
    if (path == "/metrics") return {200, "text/plain; version=0.0.4; charset=utf-8", metrics_text(observe())};
    if (path == "/readyz") return readiness(status().phase);
    if (path != "/healthz")
      return {.status = 404, .body = "there is /, /status, /metrics, /healthz and /readyz\n"};
    // A stalled watermark is no reason to restart a job.
    const bool failed = status().phase == LiveStatus::Phase::failed;
    return {.status = failed ? 503U : 200U, .body = failed ? "failed\n" : "ok\n"};
  }

  Observation observe() {
    LiveStatus run = status();
    std::vector<Diagnosis> diagnoses = diagnostician_.diagnose(run);
    return {std::move(run), std::move(diagnoses), resident_bytes(), bytes_under(options_.state_directory)};
  }

  void take_sample() {
    const LiveStatus run = status();
    static_cast<void>(diagnostician_.diagnose(run));  // So that it knows when records last came.
    if (run.inputs.empty() || run.steps.empty()) return;
    if (history_.size() == most_history) history_.pop_front();
    history_.push_back(sample_json(run));
  }

  const Pipeline& pipeline_;
  ServerOptions options_;
  Outline outline_;
  Diagnostician diagnostician_{patience};
  std::deque<std::string> history_;
  std::mutex mutex_;
  std::string failure_;
  std::optional<LiveStatus> last_;  ///< Once detached.
  HttpServer http_;                 ///< Last, since its thread uses the others.
};

void check_address(const std::string& address) { static_cast<void>(port_of(address)); }

Server::Server(const Pipeline& pipeline, ServerOptions options)
    : site_(std::make_unique<Site>(pipeline, std::move(options))) {}

Server::~Server() = default;

void Server::show_failure(std::string reason) { site_->show_failure(std::move(reason)); }

void Server::detach() { site_->detach(); }

std::string Server::url() const { return site_->url(); }

}  // namespace tidemark::watch
