#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "read/layout.hpp"
#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/wanted_fields.hpp"

namespace tidemark::io::detail {

/// Decoders between blocks. They have learnt the input's shapes, and have their buffers.
struct SpareDecoders {
  struct Spare {
    std::unique_ptr<RecordDecoder> decoder;
    std::thread::id user;  ///< The thread in whose cache the decoder's buffers are.
  };

  std::mutex mutex;
  std::vector<Spare> list;
};

/// What the blocks of one input have in common.
struct BlockContext {
  std::string name;
  std::string preamble;
  std::shared_ptr<const RecordLayout> layout;
  const WantedFields* wanted_fields;
  bool is_verbatim;  ///< Its bytes are neither decompressed nor transcoded.
  std::unique_ptr<SpareDecoders> spare = std::make_unique<SpareDecoders>();
};

/// A block of some records of `bytes`, which begin at `start` in their input.
[[nodiscard]] std::unique_ptr<Block> make_block(std::shared_ptr<const BlockContext> context,
                                                std::shared_ptr<const char> bytes,
                                                std::vector<Located> records, Position start);

/// Decodes records as the blocks of `context` do.
[[nodiscard]] std::unique_ptr<FileDecoder> make_file_decoder(std::shared_ptr<const BlockContext> context);

}  // namespace tidemark::io::detail
