#pragma once

#include <memory>
#include <string>

namespace tidemark {
class Pipeline;
}

namespace tidemark::watch {

struct ServerOptions {
  /// `PORT`, which only this machine can reach, or `HOST:PORT`. Port 0 takes any that is free.
  std::string address;
  std::string title = "Tidemark";
  std::string state_directory;  ///< If given, its size is shown.
  std::string late_kept_in;     ///< Where the page says that all late records are,
  std::string bad_kept_in;      ///< and all bad ones.
};

/// Throws `InvalidPipeline` if a `Server` would find the address misspelled.
void check_address(const std::string& address);

/// Serves a pipeline's dashboard, `/status`, `/metrics`, `/healthz` and `/readyz` for as long as it lives. It
/// has a thread of its own, so it answers when the run is stuck, and no request changes anything.
class Server {
 public:
  /// The pipeline must have all its steps and outlive this or `detach`, and should run with
  /// `RunOptions::measure`. Throws `InvalidPipeline` for an address that is misspelled, and `Error` for one
  /// that cannot be had.
  Server(const Pipeline& pipeline, ServerOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Waits until each open page has heard how the run has ended, for five seconds at most.
  ~Server();

  /// Shows the run as failed, for this reason in place of any that the pipeline gives.
  void show_failure(std::string reason);

  /// Shows the pipeline from now on as it is at this moment, so that it may be destroyed first. A run that
  /// has failed keeps its state directory until then, and a standby should not have to wait for a page.
  void detach();

  /// The dashboard's, such as `http://127.0.0.1:8080/`.
  [[nodiscard]] std::string url() const;

 private:
  class Site;

  std::unique_ptr<Site> site_;
};

}  // namespace tidemark::watch
