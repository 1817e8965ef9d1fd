#include "exec/missing_field_check.hpp"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace tidemark::jobs {
namespace {

class SourceWithoutCoupons final : public SourceBase {
 public:
  void finish() override {
    using tidemark::detail::MissingFields;
    const MissingFields::Field coupon{"coupon", "no record has a coupon", tidemark::detail::Likeness::none};
    throw MissingFields(std::vector{coupon});
  }
};

struct ClockByHand final : tidemark::detail::Clock {
  [[nodiscard]] tidemark::detail::SteadyTime steady_time() const override { return now; }
  [[nodiscard]] Timestamp system_time() const override { return {}; }

  tidemark::detail::SteadyTime now;
};

TEST(MissingFieldCheck, WarnsOnceOfAnOptionalFieldTenMinutesAfterTheFirstRecord) {
  SourceWithoutCoupons source;
  std::vector<std::string> warnings;
  ClockByHand clock;
  MissingFieldCheck check(source, [&](std::string_view warning) { warnings.emplace_back(warning); }, clock);
  const auto read_after = [&](std::chrono::minutes pause) {
    clock.now += pause;
    for (int record = 0; record < 200; ++record) check.count_record();
  };
  read_after(std::chrono::hours{24});
  read_after(std::chrono::minutes{9});
  EXPECT_THAT(warnings, ::testing::IsEmpty());
  read_after(std::chrono::minutes{1});
  EXPECT_THAT(warnings, ::testing::ElementsAre("WARNING: so far no record has a coupon"));
  read_after(std::chrono::hours{1});
  EXPECT_EQ(warnings.size(), 1U);
}

}  // namespace
}  // namespace tidemark::jobs
