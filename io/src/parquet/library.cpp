#include "tidemark/io/detail/parquet_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <string>
#include <thread>
#include <utility>

#include "tidemark/error.hpp"

namespace tidemark::io::detail::parquet {
namespace {

std::string last_load_error() {
  const char* const reason = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread.
  return reason != nullptr ? reason : "no reason is given";
}

std::string prefix_of_program() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
}

std::string (*find_prefix)() = prefix_of_program;

/// The module is never unloaded, since Arrow's libraries cannot be.
void* load_module() {
  namespace fs = std::filesystem;
  const fs::path name = TIDEMARK_PARQUET_MODULE;
  const fs::path folder = "lib/tidemark";
  std::error_code ignored;
  const fs::path own_prefix = find_prefix();
  std::string reason;
  for (const fs::path& path :
       {"/" / own_prefix / folder / name, name, TIDEMARK_PREFIX / folder / name, "/usr" / folder / name}) {
    if (path.is_absolute() && !fs::exists(path, ignored)) continue;
    if (void* const module = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return module;
    if (reason.empty() || path.is_absolute()) reason = last_load_error();
    if (path.is_absolute()) break;
  }
  throw Error(
      fmt::format("the module for Parquet cannot be loaded: {}; install Tidemark's folder {} under {}, or "
                  "name it in LD_LIBRARY_PATH",
                  reason, folder.string(), own_prefix.string()));
}

/// Arrow's allocator keeps its first heap with the thread that loaded it. In Arrow 25, another thread that
/// takes the place of that one crashes. So it never ends.
void* load_on_lasting_thread() {
  std::promise<void*> promise;
  std::future<void*> module = promise.get_future();
  std::thread([loaded = std::move(promise)]() mutable {
    // This thread may be older than the program's own signal mask, and would then be the one to get a
    // SIGTERM.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    try {
      loaded.set_value(load_module());
    } catch (...) {
      loaded.set_exception(std::current_exception());
      return;
    }
    while (true) pause();
  }).detach();
  return module.get();
}

}  // namespace

void find_module_with(std::string (*find)()) { find_prefix = find; }

void* symbol(const char* name) {
  static void* const module = load_on_lasting_thread();
  if (void* const found = dlsym(module, name)) return found;
  throw Error(fmt::format("the module for Parquet is from another build: {}; install Tidemark again",
                          last_load_error()));
}

}  // namespace tidemark::io::detail::parquet
