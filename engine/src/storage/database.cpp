#include "storage/database.hpp"

#include <fmt/core.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>

#include <utility>

#include "tidemark/error.hpp"

namespace tidemark::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t megabyte = std::size_t{1} << 20U;

/// RocksDB's own log would grow for as long as a job runs.
struct NoLog final : rocksdb::Logger {
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::Options durable_options() {
  rocksdb::Options options;
  options.info_log = std::make_shared<NoLog>();
  options.db_host_id.clear();
  options.max_open_files = 256;
  options.max_manifest_file_size = 4 * megabyte;
  options.allow_fallocate = false;
  // A failed write ends the run, and must not take effect later.
  options.max_bgerror_resume_count = 0;
  options.compression = rocksdb::kNoCompression;
  // The default mode would pass over damage in the log, and so go back to a checkpoint that sinks have left
  // behind.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.write_buffer_size = 16 * megabyte;
  options.max_write_buffer_number = 3;
  options.level_compaction_dynamic_level_bytes = true;
  options.max_bytes_for_level_base = 64 * megabyte;
  options.target_file_size_base = 16 * megabyte;
  rocksdb::BlockBasedTableOptions table;
  table.no_block_cache = true;
  // Later releases of RocksDB default to formats that Debian 12's would take for damage.
  table.format_version = 5;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

class RocksDbStore final : public Store {
 public:
  enum class Use : std::uint8_t { read, glance, write };

  RocksDbStore(const fs::path& path, Use use, rocksdb::Options options, std::string name)
      : name_(std::move(name)) {
    const bool writes = use == Use::write;
    // With this option set, even an opening to read would make the directory.
    options.create_if_missing = writes;
#if ROCKSDB_MAJOR >= 10
    std::unique_ptr<rocksdb::DB> opened;
#else
    rocksdb::DB* opened = nullptr;
#endif
    const rocksdb::Status status = writes ? rocksdb::DB::Open(options, path, &opened)
                                          : rocksdb::DB::OpenForReadOnly(options, path, &opened);
    db_ = std::unique_ptr<rocksdb::DB>(std::exchange(opened, nullptr));
    check(status);
    if (use == Use::read) check(db_->VerifyChecksum());
  }

  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] std::optional<std::string> get(std::string_view key) const override {
    std::string value;
    const rocksdb::Status status = db_->Get({}, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    check(status);
    return value;
  }

  void scan(std::string_view from, std::string_view to, const Visit& visit) const override {
    const rocksdb::Slice end{to};
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &end;
    options.fill_cache = false;
    const std::unique_ptr<rocksdb::Iterator> at{db_->NewIterator(options)};
    for (at->Seek(from); at->Valid() && visit(at->key().ToStringView(), at->value().ToStringView());)
      at->Next();
    check(at->status());
  }

  void write(const WriteBatch& changes) override {
    std::size_t size = 0;
    for (const auto& change : changes.list) size += change.key.size() + change.value.size() + 16;
    rocksdb::WriteBatch batch(size);
    for (const auto& [kind, key, value] : changes.list) {
      switch (kind) {
        case WriteBatch::Kind::put: check(batch.Put(key, value)); break;
        case WriteBatch::Kind::erase: check(batch.Delete(key)); break;
        case WriteBatch::Kind::erase_range: check(batch.DeleteRange(key, value)); break;
      }
    }
    rocksdb::WriteOptions options;
    options.memtable_insert_hint_per_batch = true;
    options.sync = true;
    check(db_->Write(options, &batch));
  }

 private:
  void check(const rocksdb::Status& status) const {
    if (status.ok()) return;
    if (status.IsNoSpace()) {
      throw Error(fmt::format("cannot write {}: the disk is full; free some space and run again", name_));
    }
    if (status.IsCorruption() || status.IsPathNotFound() || status.IsNotFound()) {
      throw Error(
          fmt::format("{} is damaged ({}); restore it from a copy, or start afresh in another directory",
                      name_, status.ToString()));
    }
    throw Error(fmt::format("cannot use {}: {}", name_, status.ToString()));
  }

  std::string name_;
  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace

std::unique_ptr<Store> open_database(const fs::path& path, StoreAccess access, std::string name) {
  return std::make_unique<RocksDbStore>(
      path, access == StoreAccess::read ? RocksDbStore::Use::read : RocksDbStore::Use::write,
      durable_options(), std::move(name));
}

std::unique_ptr<Store> open_busy_database(const fs::path& path, std::string name) {
  rocksdb::Options options = durable_options();
  options.max_open_files = -1;
  return std::make_unique<RocksDbStore>(path, RocksDbStore::Use::glance, options, std::move(name));
}

}  // namespace tidemark::detail
