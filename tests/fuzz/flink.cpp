#include <memory>

#include "fuzz/target.hpp"
#include "job_codec.hpp"
#include "tidemark/flink/worker.hpp"
#include "tidemark/jobs/job_file.hpp"

// What Flink hands to the runner's native code. Packets and parts of state have checksums, so the messages
// of a topic decide what is in them.

namespace tidemark::fuzz {
namespace {

std::unique_ptr<flink::Worker> worker_of(std::size_t fragment) {
  // The messages are handed over, so no broker is asked.
  static const std::string job = flink::encode_job(jobs::read_job(scratch_file("flink.yaml", R"yaml(
sources: {in: {input: 'kafka://broker.invalid:1/t', stop: latest, watermark-delay: 1s, on-bad: skip}}
steps:
  visits:
    from: in
    key: k
    window: session:2s
    lateness: 1m
    mode: retracting
    agg: [count_distinct(v), collect(v), approx_count_distinct(v), last(_headers.h)]
sinks: {out: {from: visits}})yaml"),
                                                                  {}, nullptr));
  return std::make_unique<flink::Worker>(job, fragment, 0, std::vector<std::size_t>{1, 1});
}

/// Shows `use` each packet that the worker has, but for notices.
void drain(flink::Worker& worker, const auto& use) {
  while (const std::optional<std::string> packet = worker.poll()) {
    if (!packet->starts_with("\xFF\xFF")) use(*packet);
  }
}

std::unique_ptr<flink::Worker> restored(flink::Worker& earlier, std::size_t fragment) {
  std::unique_ptr<flink::Worker> worker = worker_of(fragment);
  for (const std::string& part : earlier.save()) worker->restore(part);
  return worker;
}

std::string last_panes_of(flink::Worker& stage) {
  std::string panes;
  stage.finish();
  drain(stage, [&](std::string_view packet) { panes += packet; });
  return panes;
}

/// Messages as the Java side frames them.
bool run_flink_worker(std::string_view input) {
  const std::unique_ptr<flink::Worker> source = worker_of(0);
  const std::unique_ptr<flink::Worker> stage = worker_of(1);
  if (!accepts([&] { source->read(source->open("t", 0), input); })) return false;
  drain(*source, [&](std::string_view packet) {
    stage->take(packet);
    drain(*stage, [](std::string_view) {});
  });
  require(restored(*source, 0)->counters().front() == source->counters().front(),
          "a restored source has read as many records");
  const std::unique_ptr<flink::Worker> successor = restored(*stage, 1);
  require(last_panes_of(*successor) == last_panes_of(*stage), "a stage goes on from its state");
  require(!accepts([&] { stage->take(input); }), "only a packet is taken for one");
  require(!accepts([&] { source->restore(input); }), "only a part of state is taken for one");
  return true;
}

Inputs flink_worker_seeds() { return project_files("tests/fuzz/seeds", ".frames"); }

}  // namespace

constexpr Harness harness::flink_worker{run_flink_worker, flink_worker_seeds};

}  // namespace tidemark::fuzz
