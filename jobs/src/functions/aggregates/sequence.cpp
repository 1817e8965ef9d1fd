#include <algorithm>
#include <utility>
#include <vector>

#include "functions/aggregates/fold.hpp"
#include "functions/conversions.hpp"
#include "tidemark/detail/byte_log.hpp"

// The aggregates that keep something of each record, in order.

namespace tidemark::jobs {
namespace {

using tidemark::detail::ByteLog;

template <class Write>
void append_to_log(ByteLog& log, const Write& write) {
  static thread_local Encoder entry;
  entry.clear();
  write(entry);
  log.append(entry.bytes());
}

struct Collect {
  using State = ByteLog;
  static constexpr Tag tag = Tag::collect;
  static constexpr Tag former_tag = Tag::list;
  static constexpr bool is_ordered = true;

  static void add(ByteLog& log, Timestamp /*time*/, const Value& value) {
    append_to_log(log, [&](Encoder& out) { encode(value, out); });
  }

  static void merge(ByteLog& into, const ByteLog& from) { into.append(from.whole()); }

  static Value result(const ByteLog& log) {
    std::vector<Value> values;
    for (Decoder in{log.whole()}; !in.at_end();) values.push_back(decode<Value>(in));
    return Value::list(std::move(values));
  }

  static ByteLog migrate(Decoder& in) {
    ByteLog log;
    for (const Value& value : decode<std::vector<Value>>(in)) add(log, {}, value);
    return log;
  }
};

/// A funnel keeps the time of each record that passes any test, with a bit for each of those, since a late
/// record can be the step that later ones were waiting for.
struct Funnel {
  using State = ByteLog;
  static constexpr Tag tag = Tag::funnel;
  static constexpr std::size_t most_steps = 32;

  static void add(ByteLog& log, Timestamp time, const Value& steps) {
    append_to_log(log, [&](Encoder& out) {
      encode(time, out);
      out.put_count(static_cast<std::uint64_t>(steps.as_integer()));
    });
  }

  static void merge(ByteLog& into, const ByteLog& from) { into.append(from.whole()); }

  static Value result(const ByteLog& log) {
    struct Record {
      Timestamp time;
      std::size_t number;
      std::uint64_t steps;
    };
    std::vector<Record> records;
    for (Decoder in{log.whole()}; !in.at_end();)
      records.push_back({decode<Timestamp>(in), records.size(), in.get_count()});
    std::ranges::sort(records, {}, [](const Record& each) { return std::pair{each.time, each.number}; });
    std::uint64_t taken = 0;
    for (const Record& record : records) taken += taken < most_steps ? record.steps >> taken & 1U : 0;
    return Value::integer(static_cast<std::int64_t>(taken));
  }
};

/// A bit for each test that a row passes, or null for none.
Expression steps_passed(std::span<const Expression> tests) {
  std::vector<Expression> truths(tests.size());
  std::ranges::transform(tests, truths.begin(), as_truth);
  return {
      Type::number, [truths](const Frame& frame) {
        std::vector<std::int64_t> steps(frame.size());
        for (std::size_t step = 0; step < truths.size(); ++step) {
          for (const std::uint32_t row : rows_where(truths_in(truths[step](frame), frame.size()), Truth::yes))
            steps[row] += std::int64_t{1} << step;
        }
        return Operand::computed([&](Vector& out) {
          for (const std::int64_t bits : steps) bits == 0 ? out.push_null() : out.push_integer(bits);
        });
      }};
}

constexpr auto sequence_table = std::to_array<AggregateFunction>({
    {"collect",
     1,
     1,
     {Use::as_read},
     Gives::list,
     bind_fold<Collect>,
     "collect(page)",
     "a list of the values"},
    {"funnel",
     1,
     Funnel::most_steps,
     {Use::as_read},
     Gives::count,
     bind_fold<Funnel>,
     "funnel(type = 'view', type = 'cart', type = 'purchase')",
     "how many of up to 32 steps were taken, in order",
     true,
     steps_passed},
});

}  // namespace

std::span<const AggregateFunction> sequence_aggregates() { return sequence_table; }

}  // namespace tidemark::jobs
