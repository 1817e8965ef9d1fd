#include <fmt/core.h>

#include <deque>
#include <set>

#include "cloud_storage/download.hpp"
#include "tidemark/sources/cloud_storage.hpp"

namespace tidemark {
namespace io::detail {
namespace {

struct Listed {
  explicit Listed(StoredObject stored) : object(std::move(stored)) {}

  StoredObject object;
  std::atomic<std::int64_t> reached = 0;
};

class ObjectSplit final : public BlockSplit {
 public:
  ObjectSplit(Downloads& downloads, Listed& listed, const InputFormat& format, Notify notify)
      : downloads_(downloads), listed_(listed), format_(format), notify_(std::move(notify)) {}

  std::string name() const override { return listed_.object.uri(); }

  PolledBlock poll(const PollRequest& request) override {
    if (ended_) return {.ended = true};
    if (!framer_) {
      framer_ = format_.open(name(), download(downloads_, listed_.object, listed_.reached, request.wake),
                             start_, std::exchange(notify_, nullptr));
    }
    PolledBlock polled = framer_->poll(request.max_records);
    if (polled.block) {
      polled.block->bookmark_with([generation = listed_.object.generation](const Block&, std::size_t) {
        return to_saved(tag, generation);
      });
    }
    ended_ = polled.ended;
    if (ended_) framer_.reset();
    return polled;
  }

  bool seek(Position position) override {
    framer_.reset();
    start_ = position;
    ended_ = false;
    return true;
  }

  void resume(Position position, std::string_view bookmark) override {
    if (from_saved<std::int64_t>(tag, bookmark) != listed_.object.generation) {
      throw Error(
          fmt::format("{} has been replaced since the last checkpoint, so the job cannot go on from "
                      "there; use new state to read it afresh",
                      name()));
    }
    seek(position);
  }

 private:
  static constexpr Tag tag{"object position"};

  Downloads& downloads_;
  Listed& listed_;
  const InputFormat& format_;
  Notify notify_;
  Position start_;
  std::unique_ptr<Framer> framer_;  // Null while nothing is being fetched.
  bool ended_ = false;
};

class ObjectSource final : public BlockSource {
 public:
  ObjectSource(const std::vector<std::string>& uris, const std::vector<Field>& fields,
               const GoogleConnection& connection, const FormatOptions& options)
      : api_(connection, cloud_storage_service), format_(fields, options) {
    if (uris.empty()) throw InvalidPipeline("a Cloud Storage source needs an address; give gs://BUCKET/NAME");
    for (const std::string& uri : uris) patterns_.push_back(ObjectAddress::parse(uri));
  }

  BlockSplits open(const Notify& notify) override {
    BlockSplits splits;
    std::set<std::string> seen;
    for (const ObjectAddress& pattern : patterns_) {
      for (StoredObject& object : list_objects(api_, pattern, notify)) {
        if (seen.insert(object.uri()).second) {
          splits.push_back(std::make_unique<ObjectSplit>(downloads_, listed_.emplace_back(std::move(object)),
                                                         format_, notify));
        } else if (notify) {
          notify(object.uri() + " is named more than once, and is read once");
        }
      }
    }
    return splits;
  }

  std::optional<ReadProgress> progress() const override {
    ReadProgress bytes{.unit = "byte"};
    for (const Listed& listed : listed_) {
      bytes.read += listed.reached;
      bytes.total += listed.object.size;
    }
    return bytes;
  }

  std::string save() const override { return format_.save(); }
  void restore(std::string_view saved) override { format_.restore(saved); }
  void finish() override { format_.finish(); }

 private:
  GoogleApi api_;
  Downloads downloads_{api_};
  InputFormat format_;
  std::vector<ObjectAddress> patterns_;
  std::deque<Listed> listed_;
};

}  // namespace

std::unique_ptr<BlockSource> object_blocks(const std::vector<std::string>& uris,
                                           const std::vector<Field>& fields,
                                           const GoogleConnection& connection, const FormatOptions& options) {
  return std::make_unique<ObjectSource>(uris, fields, connection, options);
}

}  // namespace io::detail

std::unique_ptr<Source<Row>> row_cloud_storage(const std::vector<std::string>& uris,
                                               const std::vector<Field>& fields,
                                               const GoogleConnection& connection,
                                               const FormatOptions& options) {
  return io::detail::typed_source<Row>(io::detail::object_blocks(uris, fields, connection, options),
                                       io::detail::FillRow{});
}

}  // namespace tidemark
