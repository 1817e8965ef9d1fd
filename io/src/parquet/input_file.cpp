#include "parquet/input_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/parquet_library.hpp"
#include "tidemark/io/detail/paths.hpp"

namespace tidemark::io::detail::parquet {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t most_batch_bytes = 4 * mebibyte;

/// A small object costs one request, in place of one for each column of each row group.
class FetchedWhole final : public RandomAccess {
 public:
  FetchedWhole(RandomAccess& remote, const std::stop_token& cancel) : bytes_(remote.size(), '\0') {
    if (!bytes_.empty()) remote.read_at(0, bytes_, cancel);
  }

  std::int64_t size() const override { return std::ssize(bytes_); }

  void read_at(std::int64_t offset, std::span<char> buffer, const std::stop_token& /*cancel*/) override {
    bytes_.copy(buffer.data(), buffer.size(), offset);
  }

 private:
  std::string bytes_;
};

/// Throws if the first and last bytes tell why a footer could not be read.
void check_magic(const std::string& name, RandomAccess& bytes, const std::stop_token& cancel) {
  const auto magic_at = [&](std::int64_t offset) {
    std::string magic(4, '\0');
    if (bytes.size() >= 4) bytes.read_at(offset, magic, cancel);
    return magic;
  };
  const std::string last = magic_at(bytes.size() - 4);
  if (last == "PARE") throw Error(name + " is encrypted Parquet, which is not read; decrypt it first");
  if (last == "PAR1" && bytes.size() > 4) return;
  if (bytes.size() < 4 || magic_at(0) == "PAR1") {
    throw Error(name +
                ": the Parquet file is cut off, as it has no footer; get a whole copy, or wait until it has "
                "been written");
  }
  if (last_extension(name) != extension_of(name))
    throw Error(name + " is compressed as a whole, and Parquet is read from its end; unpack it first");
  throw Error(advice("{} is not a Parquet file, as it does not start with `PAR1`; check --format", name));
}

}  // namespace

class InputFile::Access final : public ByteSource {
 public:
  Access(RandomAccess& bytes, std::stop_token cancel) : bytes_(bytes), cancel_(std::move(cancel)) {}

  std::int64_t size() const override { return bytes_.size(); }

  bool read_at(std::int64_t offset, std::span<char> buffer) noexcept override {
    try {
      bytes_.read_at(offset, buffer, cancel_);
      return true;
    } catch (...) {
      failure_ = std::current_exception();
      return false;
    }
  }

  /// Returns `call()`, which uses the module. A failure to get the bytes is not taken for damage to them.
  template <class Where, class Call>
  auto guarded(const Where& where, const Call& call) {
    try {
      return call();
    } catch (const std::exception& error) {
      if (failure_) std::rethrow_exception(failure_);
      std::string reason = error.what();
      std::ranges::replace_if(reason, [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
      reason.erase(reason.find_last_not_of(". ") + 1);
      throw Error(
          fmt::format("{}: the Parquet file is damaged or of a kind that is not read ({}); get a whole copy, "
                      "or write it again",
                      where(), reason));
    }
  }

 private:
  RandomAccess& bytes_;
  std::stop_token cancel_;
  std::exception_ptr failure_;
};

InputFile::InputFile(std::string name, std::shared_ptr<RandomAccess> bytes, const std::stop_token& cancel)
    : name_(std::move(name)), bytes_(std::move(bytes)) {
  const auto read_footer =
      reinterpret_cast<decltype(&tidemark_parquet_read_footer)>(symbol("tidemark_parquet_read_footer"));
  if (bytes_->is_remote() && bytes_->size() <= mebibyte)
    bytes_ = std::make_shared<FetchedWhole>(*bytes_, cancel);
  Access access(*bytes_, cancel);
  const auto unless_plainly_wrong = [&] {
    check_magic(name_, *bytes_, cancel);
    return name_;
  };
  footer_.reset(access.guarded(unless_plainly_wrong, [&] { return read_footer(&access); }));
  for (int group = 0; group < footer_->row_groups(); ++group)
    starts_.push_back(starts_.back() + footer_->rows_in(group));
}

std::vector<int> InputFile::all_leaves() const {
  std::vector<int> leaves(footer_->leaves());
  std::iota(leaves.begin(), leaves.end(), 0);
  return leaves;
}

arrow::DataType InputFile::type_of(const std::vector<int>& leaves) const {
  Access access(*bytes_, {});
  arrow::Owned<ArrowSchema> schema;
  access.guarded([&] { return name_; }, [&] { footer_->describe(access, leaves, schema); });
  return arrow::DataType(schema);
}

GroupRange InputFile::range_at(std::int64_t row) const {
  constexpr std::int64_t least_rows = 32'768;
  auto group = static_cast<int>(std::ranges::upper_bound(starts_, row) - starts_.begin() - 1);
  GroupRange range{.first = starts_[group], .end = starts_[group]};
  for (; range.end < rows() && range.end - range.first < least_rows; ++group) {
    if (starts_[group + 1] > range.end) range.groups.push_back(group);
    range.end = starts_[group + 1];
  }
  return range;
}

GroupRangeReader::GroupRangeReader(const InputFile& file, GroupRange range, std::vector<int> leaves,
                                   std::stop_token cancel)
    : file_(file),
      range_(std::move(range)),
      leaves_(std::move(leaves)),
      access_(std::make_unique<InputFile::Access>(*file.bytes_, std::move(cancel))),
      next_row_(range_.first) {
  access_->guarded([&] { return file_.name(); },
                   [&] {
                     for (const int group : range_.groups)
                       encoded_size_ += file_.footer_->bytes_in(group, leaves_);
                   });
  // A dictionary hides how wide rows are, so the first batch is small.
  rows_that_fit_ = std::clamp<std::int64_t>(most_batch_bytes / row_size(), 1, 1024);
}

GroupRangeReader::~GroupRangeReader() = default;

std::int64_t GroupRangeReader::buffer_size() const {
  constexpr std::int64_t least = mebibyte / 16;
  return file_.bytes_->is_remote()
             ? std::clamp(16 * mebibyte / (std::ssize(leaves_) + 1), 4 * least, 4 * mebibyte)
             : least;
}

std::size_t GroupRangeReader::footprint() const {
  constexpr std::int64_t page_and_dictionary = 2 * mebibyte;
  return std::min(2 * encoded_size_, std::ssize(leaves_) * (buffer_size() + page_and_dictionary));
}

std::shared_ptr<const RowBatch> GroupRangeReader::next(std::int64_t most_rows) {
  const auto batch = std::make_shared<RowBatch>();
  batch->first = next_row_;
  access_->guarded([&] { return fmt::format("{}, after row {}", file_.name(), next_row_); },
                   [&] {
                     if (!batches_)
                       batches_ = file_.footer_->read(*access_, range_.groups, leaves_, buffer_size());
                     batch->bytes = batches_->next(
                         std::min({most_rows, rows_that_fit_, range_.end - next_row_}), batch->array);
                     if (batch->array.length == 0 || batch->end() > range_.end)
                       throw Error("a row group has another count of rows than the footer says");
                   });
  next_row_ = batch->end();
  rows_that_fit_ = std::max<std::int64_t>(
      most_batch_bytes / (static_cast<std::int64_t>(batch->bytes) / batch->array.length + 1), 1);
  if (has_ended()) batches_.reset();
  return batch;
}

}  // namespace tidemark::io::detail::parquet
