#include "generated_clicks.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "tidemark/io/message_decoder.hpp"

namespace tidemark::latency {
namespace {

constexpr std::string_view split_name = "generated clicks";

/// Decoders are lent and not copied for each chunk, which at a low rate is a single click.
class Decoders {
 public:
  explicit Decoders(const std::vector<Field>& fields) : width(fields.size()), model_(fields) {}

  std::unique_ptr<MessageDecoder> take() {
    const std::scoped_lock lock{mutex_};
    if (spare_.empty()) return std::make_unique<MessageDecoder>(model_);
    std::unique_ptr<MessageDecoder> decoder = std::move(spare_.back());
    spare_.pop_back();
    return decoder;
  }

  void give_back(std::unique_ptr<MessageDecoder> decoder) {
    const std::scoped_lock lock{mutex_};
    spare_.push_back(std::move(decoder));
  }

  std::size_t width;

 private:
  MessageDecoder model_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<MessageDecoder>> spare_;
};

class GeneratedChunk final : public Chunk<Row> {
 public:
  GeneratedChunk(const GeneratedClicks& generated, Decoders& decoders, std::size_t first, std::size_t end)
      : generated_(generated), decoders_(decoders), first_(first), end_(end) {}

  void decode(Records<Row>& records) override {
    std::unique_ptr<MessageDecoder> decoder = decoders_.take();
    for (std::size_t click = first_; click < end_; ++click) {
      const auto fill = [&](Row& row) {
        row.resize(decoders_.width);
        decoder->decode(generated_.message(click), row);
      };
      records.build(fill, min_time, generated_.arrival(click));
    }
    decoders_.give_back(std::move(decoder));
  }

  Place place(std::size_t item) const override {
    return {std::string(split_name), "click", position_after(item).count};
  }
  std::string bytes(std::size_t item) const override {
    return std::string(generated_.message(first_ + item));
  }
  Position position_after(std::size_t item) const override {
    return {.count = static_cast<std::int64_t>(first_ + item + 1)};
  }

 private:
  const GeneratedClicks& generated_;
  Decoders& decoders_;
  std::size_t first_;
  std::size_t end_;
};

class GeneratedSplit final : public Split<Row> {
 public:
  GeneratedSplit(const GeneratedClicks& generated, Decoders& decoders)
      : generated_(generated), decoders_(decoders) {}

  Polled<Row> poll(const PollRequest& request) override {
    if (next_ == generated_.size()) return {.ended = true};
    const std::size_t first = std::exchange(next_, std::min(next_ + request.max_records, generated_.size()));
    return {std::make_unique<GeneratedChunk>(generated_, decoders_, first, next_)};
  }

 private:
  const GeneratedClicks& generated_;
  Decoders& decoders_;
  std::size_t next_ = 0;
};

class GeneratedSource final : public Source<Row> {
 public:
  GeneratedSource(const GeneratedClicks& generated, const std::vector<Field>& fields)
      : generated_(generated), decoders_(fields) {}

  std::vector<std::unique_ptr<Split<Row>>> open(const Notify& /*notify*/) override {
    std::vector<std::unique_ptr<Split<Row>>> one(1);
    one.front() = std::make_unique<GeneratedSplit>(generated_, decoders_);
    return one;
  }

 private:
  const GeneratedClicks& generated_;
  Decoders decoders_;
};

void check_known(const Field& field) {
  std::string listed;
  bool known = field.name == Field::whole_record || field.name.starts_with('_');
  boost::mp11::mp_for_each<boost::describe::describe_members<clicks::Click, boost::describe::mod_public>>(
      [&](auto member) {
        known = known || field.name == member.name;
        listed += (listed.empty() ? "" : ", ") + std::string(member.name);
      });
  if (known) return;
  throw InvalidPipeline(fmt::format(
      "the job reads `{}`, but generated clicks have only {}; give it a file or a recording of its "
      "own input, which `run --record` makes",
      field.name, listed));
}

}  // namespace

GeneratedClicks::GeneratedClicks(const clicks::Options& options) {
  constexpr std::size_t usual_size = 144;
  constexpr std::size_t chunk_size = 4096;
  const std::unique_ptr<Source<clicks::Click>> source = clicks::generate(options);
  const auto split = std::move(source->open({}).front());
  const ReadOptions<clicks::Click> as_generated;
  text_.reserve(options.count * usual_size);
  while (const auto chunk = split->poll({.max_records = chunk_size}).chunk) {
    detail::ColumnOf<clicks::Click> clicks;
    detail::Entries entries;
    detail::decode_chunk(*chunk, as_generated, clicks, entries);
    for (const clicks::Click& click : clicks.values) add(click);
  }
}

// No generated text needs escaping.
void GeneratedClicks::add(const clicks::Click& click) {
  fmt::format_to(
      std::back_inserter(text_),
      FMT_COMPILE(
          R"({{"userId":"{}","timestamp":{},"click":{},"type":"{}","page":"{}","country":"{}","arrival":{}}})"),
      click.userId, click.timestamp, click.click, click.type, click.page, click.country, click.arrival);
  starts_.push_back(text_.size());
  arrivals_.emplace_back(Duration{click.arrival});
}

std::unique_ptr<Source<Row>> GeneratedClicks::play(const std::vector<Field>& fields) const {
  std::ranges::for_each(fields, check_known);
  return std::make_unique<GeneratedSource>(*this, fields);
}

}  // namespace tidemark::latency
