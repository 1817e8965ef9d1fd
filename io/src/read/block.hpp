#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "read/layout.hpp"
#include "read/projection.hpp"
#include "tidemark/io/detail/blocks.hpp"

namespace tidemark::io::detail {

/// Decoders between blocks. They have learnt the input's shapes, and have their buffers.
struct SpareDecoders {
  std::mutex mutex;
  std::vector<std::unique_ptr<RecordDecoder>> list;
};

/// What the blocks of one input have in common.
struct Origin {
  std::string name;
  std::string preamble;
  std::shared_ptr<const Layout> layout;
  const Projection* projection;
  bool is_verbatim;  ///< Its bytes are neither decompressed nor transcoded.
  std::unique_ptr<SpareDecoders> spare = std::make_unique<SpareDecoders>();
};

/// A block of some records of `bytes`, which begin at `start` in their input.
[[nodiscard]] std::unique_ptr<Block> make_block(std::shared_ptr<const Origin> origin,
                                                std::shared_ptr<const char> bytes,
                                                std::vector<Located> records, Position start);

/// Decodes records as the blocks of `origin` do.
[[nodiscard]] std::unique_ptr<FileDecoder> make_file_decoder(std::shared_ptr<const Origin> origin);

}  // namespace tidemark::io::detail
