#include "fragments/cluster.hpp"

#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <algorithm>

#include "cli/program.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::testing {
namespace {

using io::detail::items_of;
using io::detail::member_of;

constexpr std::size_t key_groups = 256;
constexpr std::size_t largest_piece = 3000;

std::string from_base64(std::string_view digits) {
  namespace iterators = boost::archive::iterators;
  using Byte = iterators::transform_width<iterators::binary_from_base64<std::string_view::iterator>, 8, 6>;
  std::string bytes(Byte(digits.begin()), Byte(digits.end()));
  bytes.resize(bytes.size() - std::ranges::count(digits, '='));
  return bytes;
}

bool is_source(const Value& fragment) {
  return !member_of(fragment, "files").is_null() || !member_of(fragment, "kafka").is_null();
}

}  // namespace

std::string framed(std::int64_t offset, Timestamp time, const std::optional<std::string>& key,
                   const std::optional<std::string>& payload, const std::string& headers) {
  std::string bytes;
  const auto put = [&](auto number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof number); };
  put(offset);
  put(time.time_since_epoch().count());
  for (const auto& part : {key, payload}) put(part ? static_cast<std::int32_t>(part->size()) : -1);
  put(static_cast<std::int32_t>(headers.size()));
  return bytes + key.value_or("") + payload.value_or("") + headers;
}

Cluster::Cluster(Value plan, std::size_t parallelism, unsigned seed)
    : plan_(std::move(plan)), fragments_(items_of(member_of(plan_, "fragments"))), random_(seed) {
  start(parallelism);
  for (std::size_t fragment = 0; fragment < fragments_.size(); ++fragment) {
    std::vector<File> files;
    for (const Value& file : items_of(member_of(fragments_[fragment], "files")))
      files.push_back({to_string(member_of(file, "name")), read_file(to_string(member_of(file, "path")))});
    deal(fragment, std::move(files));
  }
}

bool Cluster::read(std::size_t pieces) {
  for (;; --pieces) {
    std::vector<Subtask*> readers;
    for (auto& copies : subtasks_) {
      for (Subtask& subtask : copies) {
        if (!subtask.files.empty()) readers.push_back(&subtask);
      }
    }
    if (readers.empty() || pieces == 0) return !readers.empty();
    read_piece(*readers[below(readers.size())]);
    collect();
    for (std::size_t left = below(8); left > 0; --left) deliver_one();
  }
}

void Cluster::finish() {
  while (read(1000)) {
  }
  for (auto& copies : subtasks_) {
    settle();
    for (const Subtask& subtask : copies) subtask.worker->finish();
  }
  settle();
}

void Cluster::settle() {
  for (collect(); deliver_one();) {
  }
}

void Cluster::restart(std::size_t parallelism) {
  settle();
  std::vector<std::vector<Subtask>> old = std::move(subtasks_);
  start(parallelism);
  for (std::size_t fragment = 0; fragment < old.size(); ++fragment) {
    const std::vector<Subtask>& copies = subtasks_[fragment];
    std::vector<File> files;
    for (const Subtask& earlier : old[fragment]) {
      for (const File& file : earlier.files) files.push_back({file.name, file.bytes});
      const std::vector<std::string> parts = earlier.worker->save();
      for (std::size_t group = 0; group < parts.size(); ++group) {
        if (is_source(fragments_[fragment])) {
          for (const Subtask& copy : copies) copy.worker->restore(parts[group]);
        } else if (!parts[group].empty()) {
          copies[group * copies.size() / key_groups].worker->restore(parts[group]);
        }
      }
    }
    deal(fragment, std::move(files));
  }
}

std::string Cluster::output(const std::string& sink) const {
  return outputs_.contains(sink) ? outputs_.at(sink) : "";
}

Value Cluster::counters() const {
  std::map<std::string, std::int64_t> sums;
  for (std::size_t fragment = 0; fragment < fragments_.size(); ++fragment) {
    const auto names = items_of(member_of(fragments_[fragment], "counters"));
    for (const Subtask& subtask : subtasks_[fragment]) {
      const std::vector<std::uint64_t> counts = subtask.worker->counters();
      for (std::size_t i = 0; i < names.size(); ++i)
        sums[to_string(names[i])] += static_cast<std::int64_t>(counts.at(i));
    }
  }
  std::vector<Member> members;
  members.reserve(sums.size());
  for (const auto& [name, sum] : sums) members.push_back({name, Value::integer(sum)});
  return Value::object(std::move(members));
}

void Cluster::start(std::size_t parallelism) {
  std::vector<std::size_t> counts(fragments_.size());
  std::ranges::transform(fragments_, counts.begin(), [&](const Value& fragment) {
    return member_of(fragment, "serial") == Value::boolean(true) ? 1 : parallelism;
  });
  const std::string job = from_base64(member_of(plan_, "job").as_text());
  subtasks_ = std::vector<std::vector<Subtask>>(counts.size());
  for (std::size_t fragment = 0; fragment < counts.size(); ++fragment) {
    subtasks_[fragment] = std::vector<Subtask>(counts[fragment]);
    for (std::size_t copy = 0; copy < counts[fragment]; ++copy)
      subtasks_[fragment][copy].worker = std::make_unique<flink::Worker>(job, fragment, copy, counts);
  }
}

void Cluster::deal(std::size_t fragment, std::vector<File> files) {
  std::vector<Subtask>& copies = subtasks_[fragment];
  for (File& file : files) copies[below(copies.size())].files.push_back(std::move(file));
}

void Cluster::read_piece(Subtask& subtask) {
  File& file = subtask.files.front();
  const std::size_t split = subtask.worker->open(file.name, -1);
  const std::string piece = file.bytes.substr(file.sent, 1 + below(largest_piece));
  file.sent += piece.size();
  if (!piece.empty()) return subtask.worker->read(split, piece);
  subtask.worker->end(split);
  subtask.files.pop_front();
}

void Cluster::collect() {
  for (std::size_t fragment = 0; fragment < subtasks_.size(); ++fragment) {
    for (const Subtask& subtask : subtasks_[fragment]) {
      while (const auto packet = subtask.worker->poll()) route(fragment, subtask, *packet);
    }
  }
}

void Cluster::route(std::size_t fragment, const Subtask& sender, const std::string& packet) {
  const auto byte = [&](std::size_t at) -> std::size_t { return static_cast<unsigned char>(packet.at(at)); };
  const std::size_t number = byte(0) | byte(1) << 8U;
  const std::string body = packet.substr(flink::packet_header_size);
  if (number == flink::notice_output) return notices_.push_back(body);
  const Value& output = items_of(member_of(fragments_[fragment], "outputs"))[number];
  if (const Value& sink = member_of(output, "sink"); !sink.is_null()) {
    outputs_[to_string(member_of(items_of(member_of(plan_, "sinks"))[sink.as_integer()], "name"))] += body;
    return;
  }
  std::vector<Subtask>& copies = subtasks_.at(member_of(output, "fragment").as_integer());
  Subtask& receiver = copies[byte(2) * copies.size() / key_groups];
  receiver.channels[&sender].push_back(packet);
  receiver.senders.push_back(&sender);
}

bool Cluster::deliver_one() {
  std::vector<std::pair<std::size_t, Subtask*>> waiting;
  for (std::size_t fragment = 0; fragment < subtasks_.size(); ++fragment) {
    for (Subtask& subtask : subtasks_[fragment]) {
      if (!subtask.senders.empty()) waiting.emplace_back(fragment, &subtask);
    }
  }
  if (waiting.empty()) return false;
  const auto [fragment, receiver] = waiting[below(waiting.size())];
  std::swap(receiver->senders[below(receiver->senders.size())], receiver->senders.back());
  std::deque<std::string>& channel = receiver->channels[receiver->senders.back()];
  receiver->senders.pop_back();
  receiver->worker->take(channel.front());
  channel.pop_front();
  while (const auto packet = receiver->worker->poll()) route(fragment, *receiver, *packet);
  return true;
}

}  // namespace tidemark::testing
