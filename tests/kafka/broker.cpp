#include "kafka/broker.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <vector>

namespace tidemark::testing {
namespace {

constexpr const char* script = TIDEMARK_SOURCE_DIR "/scripts/kafka";

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

std::string address_in(const std::string& directory, const std::string& listener) {
  std::string address;
  std::ifstream(directory + '/' + listener + ".address") >> address;
  return address;
}

std::string new_directory() {
  std::string path = std::filesystem::temp_directory_path() / "tidemark-kafka-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
  return path;
}

pid_t spawn(std::vector<const char*> arguments, int input = STDIN_FILENO) {
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  pid_t id = 0;
  const int error =
      posix_spawnp(&id, arguments[0], &actions, nullptr, const_cast<char**>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error(std::string("cannot run ") + arguments[0]);
  return id;
}

void run_script(const char* verb, const std::string& directory) {
  int status = -1;
  waitpid(spawn({script, verb, directory.c_str()}), &status, 0);
  if (status != 0) throw std::runtime_error(std::string("scripts/kafka failed to ") + verb);
}

}  // namespace

std::optional<std::string> shared_broker() { return variable("TIDEMARK_TEST_KAFKA"); }

std::optional<KafkaConnection> shared_listener(const std::string& name) {
  const std::string directory = variable("TIDEMARK_KAFKA_DIR").value_or(TIDEMARK_SOURCE_DIR "/build/kafka");
  if (address_in(directory, "plaintext") != shared_broker()) return std::nullopt;
  return KafkaConnection(address_in(directory, name),
                         read_kafka_properties(directory + '/' + name + ".properties"));
}

PrivateBroker::PrivateBroker() : directory_(new_directory()), remover_(directory_) {
  start();
  address_ = address_in(directory_, "plaintext");
}

void PrivateBroker::start() const { run_script("start", directory_); }
void PrivateBroker::stop() const { run_script("stop", directory_); }

PrivateBroker::Remover::Remover(const std::string& directory) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  pipe_ = ends[1];
  id_ =
      spawn({"sh", "-c", R"(trap '' INT; read -r _; "$0" stop "$1"; rm -rf "$1")", script, directory.c_str()},
            ends[0]);
  close(ends[0]);
}

PrivateBroker::Remover::~Remover() {
  close(pipe_);
  waitpid(id_, nullptr, 0);
}

}  // namespace tidemark::testing
