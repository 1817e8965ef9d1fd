#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "bind/expression.hpp"
#include "jobs/refusal.hpp"

namespace tidemark::jobs {

using Cases = std::initializer_list<std::pair<std::string, std::string>>;

/// The result, as JSON, for one record that has a field of every kind.
inline std::string evaluate(std::string_view text) {
  const std::vector<Member> record{
      {"n", Value::integer(7)},
      {"nothing", {}},
      {"page", Value::text("/products/42?from=mail&to=shop")},
      {"repo.name", Value::text("Straße")},
      {"odd \"field\"", Value::boolean(true)},
      {"größe", Value::real(2.5)},
      {"zip", Value::cell("08123")},
      {"nine", Value::cell("9")},
      {"yes", Value::cell("TRUE")},
      {"na", Value::cell("NA")},
      {"empty", Value::cell("")},
      {"at", Value::time(Timestamp{std::chrono::hours{24}})},
      {"tags", Value::list({Value::integer(1)})},
      {"end", Value::integer(10)},
      {"case", Value::text("upper")},
      {"ten", Value::text("10")},
      {"beta", Value::text("3.1-beta")},
      {"comma", Value::cell("9,5")},
      {"id1", Value::cell("1234567890.1700000001")},
      {"id2", Value::cell("1234567890.1700000002")},
  };
  const auto field = [&](const std::string& name) {
    const auto found = std::ranges::find(record, name, &Member::name);
    if (found == record.end()) throw InvalidPipeline("no field " + name);
    return Expression::column(found - record.begin(), name);
  };
  Row row;
  for (const Member& member : record) row.push_back(member.value);
  std::string json;
  append_json(json, bind_expression(parse_phrase(std::string(text)), {field, "Asia/Kolkata"}).evaluate(row));
  return json;
}

inline void expect_results(Cases cases) {
  for (const auto& [text, result] : cases) EXPECT_EQ(evaluate(text), result) << text;
}

template <class Expected>
void expect_refusals(Cases cases) {
  for (const auto& [text, why] : cases) {
    EXPECT_THAT(testing::refusal<Expected>([&] { return evaluate(text); }), ::testing::HasSubstr(why))
        << text;
  }
}

}  // namespace tidemark::jobs
