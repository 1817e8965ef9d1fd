#pragma once

// What the module exports for writing. A function that returns text returns null if all went well, and
// otherwise the cause, which lasts until the thread's next call. Schemas and arrays are always released.

struct ArrowArray;
struct ArrowSchema;
struct TidemarkParquetWriter;

#pragma GCC visibility push(default)
extern "C" {

/// `compression` is the name that Arrow has for it.
const char* tidemark_parquet_writer_open(const char* path, ArrowSchema* schema, const char* compression,
                                         TidemarkParquetWriter** writer);

const char* tidemark_parquet_writer_add(TidemarkParquetWriter* writer, ArrowArray* batch,
                                        bool begins_row_group);

const char* tidemark_parquet_writer_close(TidemarkParquetWriter* writer);

/// Unless it was closed, the file gets no footer.
void tidemark_parquet_writer_free(TidemarkParquetWriter* writer);
}
#pragma GCC visibility pop
