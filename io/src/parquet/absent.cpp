// Takes the place of library.cpp in a build without Apache Arrow.

#include "tidemark/io/detail/absent.hpp"

#include "tidemark/io/detail/parquet_library.hpp"

namespace tidemark::io::detail::parquet {

void find_module_with(std::string (* /*find*/)()) {}

void* symbol(const char* /*name*/) { refuse_absent("Parquet support", "PARQUET"); }

}  // namespace tidemark::io::detail::parquet
