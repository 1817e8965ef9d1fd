#include "functions/catalog.hpp"

#include "errors/refuse.hpp"

namespace tidemark::jobs {

std::string_view Call::literal_text(std::size_t argument, std::string_view role) const {
  const Value& literal = syntax.arguments[argument].literal;
  if (!literal.is_text()) refuse("the {} of {} must be text in single quotes", role, syntax.name);
  return literal.as_text();
}

std::span<const Function> all_functions() {
  static const std::vector<Function> all = [] {
    std::vector<Function> joined;
    for (const auto family : {logic_functions(), comparison_functions(), number_functions(), text_functions(),
                              pattern_functions(), time_functions(), nested_functions(), cast_functions(),
                              url_functions(), hash_functions()})
      joined.insert(joined.end(), family.begin(), family.end());
    return joined;
  }();
  return all;
}

}  // namespace tidemark::jobs
