// Takes the place of library.cpp in a build without Apache Arrow.

#include "tidemark/io/detail/absent.hpp"

#include "parquet/framer.hpp"
#include "parquet/library.hpp"

namespace tidemark::io::detail::parquet {

void* symbol(const char* /*name*/) { refuse_absent("Parquet support", "PARQUET"); }
std::unique_ptr<Framer> open_file(FileParts, Position, Readers&, std::function<void()>) {
  refuse_absent("Parquet support", "PARQUET");
}
std::unique_ptr<Framer> lone_rows(const Projection&, FieldCensus&) {
  refuse_absent("Parquet support", "PARQUET");
}

}  // namespace tidemark::io::detail::parquet
