// A minute's total, reported three times: early, on time, and again when a straggler comes.

#include <iostream>

#include "tidemark/testing/script.hpp"
#include "tidemark/tidemark.hpp"

using namespace std::chrono_literals;
using namespace tidemark;
using testing::at;

int main() try {
  testing::Script<int> sales;
  sales.add(5, at(10s))
      .advance_clock(at(11s))  // Over ten seconds after the first sale came: an early pane.
      .add(7, at(40s))
      .advance_watermark(at(1min))  // The minute is over: the on-time pane.
      .add(3, at(50s))              // Late, but allowed: a late pane.
      .advance_watermark(at(6min))
      .add(9, at(55s));  // Too late.

  Pipeline pipeline;
  const auto totals =
      pipeline.read(sales.source())
          .window(fixed(1min), {.trigger = after_watermark().early(after_delay(10s)).late(after_count(1)),
                                .allowed_lateness = 5min,
                                .mode = Mode::accumulating})
          .combine(sum());
  std::vector<int> dropped;
  totals.log(std::cout, "total");
  totals.late().for_each([&](const Late<int>& sale) { dropped.push_back(sale.value); });
  pipeline.run();
  for (const int sale : dropped) std::cout << "dropped: " << sale << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
