find_package(pegtl 3 CONFIG REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)

tidemark_library(jobs
  src/expression/expression.cpp
  src/expression/logic_functions.cpp
  src/expression/number_functions.cpp
  src/expression/syntax.cpp
  src/expression/text_functions.cpp
  src/expression/values.cpp
  src/parse.cpp
  src/parse_trigger.cpp
  src/parse_windows.cpp
  src/refuse.cpp
  src/windowing.cpp)
target_link_libraries(tidemark_jobs PUBLIC tidemark::sources tidemark::sinks
                      PRIVATE fmt::fmt taocpp::pegtl ICU::uc PkgConfig::RE2)
