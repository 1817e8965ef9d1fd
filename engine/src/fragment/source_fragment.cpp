#include <fmt/core.h>

#include <algorithm>

#include "fragment/driver.hpp"
#include "runtime/round_builder.hpp"
#include "tidemark/detail/clock.hpp"
#include "time/strays.hpp"

namespace tidemark::detail {
namespace {

using Event = SourceEvent::Kind;

/// How far a split has been read. It is part of the stored format.
struct SplitProgress {
  std::int64_t offset = 0;
  std::int64_t count = 0;
  Timestamp watermark = min_time;
  ClockHistory clocks;  ///< This is stored after all else, where 0.1.0 has nothing.
};
BOOST_DESCRIBE_STRUCT(SplitProgress, (), (offset, count, watermark))

/// What `Pipeline::remember` was given, by name.
using RememberedValues = std::map<std::string, std::string>;

RememberedValues remembered_values_of(const Graph& graph) {
  RememberedValues remembered;
  for (const Remembered& each : graph.remembered()) remembered[each.name] = each.save();
  return remembered;
}

void recall(const Graph& graph, const RememberedValues& remembered) {
  for (const Remembered& each : graph.remembered()) {
    if (remembered.contains(each.name)) each.restore(remembered.at(each.name));
  }
}

/// One copy of a source's fragment. Each split is a fetcher of the same number to the merge. The caller says
/// which split is next, so all others are set aside.
class SourceCopy final : public SourceFragment {
 public:
  SourceCopy(Graph& graph, FragmentSetup setup, const Clock& clock)
      : graph_(graph),
        driver_(graph, std::move(setup), clock),
        source_(dynamic_cast<const SourceNode&>(*driver_.subgraph().head)),
        builder_(merge_, {&source_}, steps_per_round, driver_.setup().notify) {
    merge_.add_source(source_.time_rules());
    add_split(nullptr);
    chunk_->values = graph.column_of(source_.outputs.front())();
  }

  Opened open(const std::string& name) override {
    SplitProgress& progress = progress_[name];
    const auto known = std::ranges::find(splits_, &progress);
    const Opened opened{static_cast<std::size_t>(known - splits_.begin()), {progress.offset, progress.count}};
    if (known != splits_.end()) return opened;
    add_split(&progress);
    merge_.resume_split(opened.split, progress.watermark);
    return opened;
  }

  void expect_no_splits() override {
    if (watermarks().is_active(unopened)) apply(Event::ended, unopened);
  }

  void read(std::size_t split, std::unique_ptr<ChunkBase> chunk) override {
    check_open(split);
    if (watermarks().is_idle(split)) apply(Event::active, split);
    decode_chunk(std::move(chunk));
    if (chunk_->is_taken()) return;
    ClockHistory clocks = splits_[split]->clocks;
    if (source_.seeks_strays()) find_strays(clocks);
    while (!chunk_->is_taken()) {
      builder_.begin(driver_.round());
      builder_.take(split, chunk_, false);
      finish_round();
    }
    merge_.set_aside(split);
    const Position position = chunk_->chunk->position_after(chunk_->next_item - 1);
    *splits_[split] = {position.offset, position.count, watermarks().of(split), clocks};
    chunk_->chunk.reset();
  }

  void set_idle(std::size_t split) override {
    check_open(split);
    apply(Event::idle, split);
    // With all splits idle the watermark rises to the highest, so that the order in which they went idle does
    // not matter.
    if (!watermarks().holder()) apply(Event::gain, unopened);
  }

  void end(std::size_t split) override {
    check_open(split);
    apply(Event::ended, split);
  }

  void advance_clock(Timestamp now) override {
    apply(Event::clock, unopened, std::clamp(now, min_time, max_time).time_since_epoch().count());
  }

  // A copy that is interrupted never says that it has ended, and so goes on holding the watermark.
  bool finish() override {
    const std::size_t being_read = watermarks().open_splits() - (watermarks().is_active(unopened) ? 1 : 0);
    has_ended_ = !driver_.setup().closes_early || (!source_.traits.endless && being_read == 0);
    return true;
  }

  void send() override {
    if (has_ended_) return driver_.send(Activity::ended);
    driver_.send(watermarks().holder() ? Activity::active : Activity::idle);
  }

  std::vector<std::string> save() override {
    Encoder out = driver_.begin_part(true);
    out.put_count(driver_.setup().copy);
    encode(remembered_values_of(graph_), out);
    out.put_blob(source_.reader->source().save());
    encode(progress_, out);
    for (const auto& [name, progress] : progress_) encode(progress.clocks, out);
    append_checksum(out);
    return {std::string(out.bytes())};
  }

  // It is not known which splits this copy will be given, so it keeps for each split the furthest that any
  // copy has read.
  void restore(std::string_view part) override {
    auto [counts, in] = driver_.open_part(part);
    const FragmentSetup& setup = driver_.setup();
    if (in.get_count() % setup.copies[setup.fragment] == setup.copy) driver_.add_earlier(counts);
    const auto remembered = decode<RememberedValues>(in);
    const std::string_view own = in.get_blob();
    // A copy that has read nothing has inferred nothing.
    if (counts.contains("read")) {
      recall(graph_, remembered);
      if (!own.empty()) source_.reader->source().restore(own);
    }
    for (auto& [name, saved] : decode<std::map<std::string, SplitProgress>>(in)) {
      if (!in.at_end()) saved.clocks = decode<ClockHistory>(in);
      SplitProgress& known = progress_[name];
      if (std::pair{saved.offset, saved.count} > std::pair{known.offset, known.count}) known = saved;
    }
  }

  [[nodiscard]] Timestamp watermark() const override { return watermarks().get(); }
  [[nodiscard]] std::vector<std::uint64_t> counts() const override { return driver_.counts(); }

 private:
  /// The split that stands for all those yet to be opened.
  static constexpr std::size_t unopened = 0;

  [[nodiscard]] const SourceWatermark& watermarks() const { return merge_.watermark(0); }

  void check_open(std::size_t split) const {
    if (split == unopened || split >= splits_.size() ||
        !(watermarks().is_active(split) || watermarks().is_idle(split))) {
      throw Error(fmt::format("source '{}' has no open split numbered {}", source_.name, split));
    }
  }

  void add_split(SplitProgress* progress) {
    const std::size_t fetcher = merge_.add_fetcher(0);
    merge_.apply(fetcher, {Event::opened});
    merge_.set_aside(fetcher);
    splits_.push_back(progress);
  }

  void apply(Event kind, std::size_t split, std::int64_t amount = 0) {
    builder_.begin(driver_.round());
    builder_.apply(split, {kind, static_cast<std::uint32_t>(split), amount});
    finish_round();
  }

  void finish_round() {
    builder_.finish();
    driver_.run();
  }

  void decode_chunk(std::unique_ptr<ChunkBase> chunk) {
    DecodedChunk& decoded = *chunk_;
    decoded.clear();
    decoded.chunk = std::move(chunk);
    try {
      source_.reader->decode(*decoded.chunk, *decoded.values, decoded.entries);
    } catch (...) {
      source_.throw_failed_unless_error();
    }
  }

  /// The runner's checkpoints count a chunk as read, so the search for strays cannot wait for the next chunk.
  void find_strays(ClockHistory& clocks) {
    const Lookahead lookahead{
        .rest = source_.traits.endless ? Lookahead::Rest::unwritten : Lookahead::Rest::withheld,
        .now = driver_.clock().system_time(),
        .is_live = source_.is_live()};
    const Duration delay = merge_.rules(0).delay.value_or(Duration{});
    static_cast<void>(mark_strays(chunk_->entries, lookahead, delay, clocks));
  }

  const Graph& graph_;
  FragmentDriver driver_;
  const SourceNode& source_;
  SplitMerge merge_;
  RoundBuilder builder_;
  std::shared_ptr<DecodedChunk> chunk_ = std::make_shared<DecodedChunk>();
  std::map<std::string, SplitProgress> progress_;
  std::vector<SplitProgress*> splits_;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<SourceFragment> make_source_fragment(Graph& graph, FragmentSetup setup) {
  return std::make_unique<SourceCopy>(graph, std::move(setup), real_clock());
}

}  // namespace tidemark::detail
