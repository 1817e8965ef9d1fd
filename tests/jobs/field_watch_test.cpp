#include "exec/field_watch.hpp"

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

TEST(FieldWatch, WarnsOnceOfAnOptionalFieldTenMinutesAfterTheFirstRecord) {
  SourceWithoutCoupons source;
  std::vector<std::string> warnings;
  FieldWatch::Clock::time_point now;
  FieldWatch watch(
      source, [&](std::string_view warning) { warnings.emplace_back(warning); }, [&] { return now; });
  const auto read_after = [&](std::chrono::minutes pause) {
    now += pause;
    for (int record = 0; record < 200; ++record) watch.count_record();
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
