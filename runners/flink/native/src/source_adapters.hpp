#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/jobs/resolved_source.hpp"
#include "tidemark/source.hpp"

namespace tidemark::flink {

/// Cuts what Flink reads of one file or partition into chunks.
class Chunker {
 public:
  /// A chunk must be used up before this returns.
  using Take = std::function<void(std::unique_ptr<Chunk<Row>>)>;

  virtual ~Chunker() = default;

  virtual void read(std::string_view bytes, const Take& take) = 0;
  virtual void end(const Take& /*take*/) {}
};

/// Stands in for a job's source. Flink's connectors find the splits and read them, so this only decodes.
class SourceAdapter : public Source<Row> {
 public:
  explicit SourceAdapter(const SourceTraits& traits) : traits_(traits) {}

  [[nodiscard]] SourceTraits traits() const final { return traits_; }
  std::vector<std::unique_ptr<Split<Row>>> open(const Notify& /*notify*/) final { return {}; }

  /// See `Worker::open`. The result must not outlive this.
  [[nodiscard]] virtual std::unique_ptr<Chunker> chunker(const std::string& name, std::int32_t partition,
                                                         Position start, const Notify& notify) const = 0;

 private:
  SourceTraits traits_;
};

/// Throws `InvalidPipeline` if an option is wrong.
[[nodiscard]] std::unique_ptr<SourceAdapter> make_source_adapter(const jobs::ResolvedSource& resolved,
                                                                 const std::vector<Field>& fields);

/// What the paths and globs name, each once. Throws `InvalidPipeline` if one names nothing.
[[nodiscard]] std::vector<std::string> files_among(const std::vector<std::string>& inputs);

}  // namespace tidemark::flink
