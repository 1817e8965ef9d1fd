#include "parts/row_encoder.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>
#include <utility>

#include "columns/stated_types.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/paths.hpp"

namespace tidemark::sinks {

using detail::stamp_type;
using io::detail::advice;
using io::detail::last_extension;

namespace {

bool is_record(const OutputColumn& column) { return column.from == OutputColumn::From::members; }

[[noreturn]] void refuse_no_columns() {
  throw InvalidPipeline(
      advice("the files would have no column, as those of --partition-by are only in the names of folders; "
             "write another column too"));
}

std::string part_extension(const std::string& path, const WriteOptions& options) {
  if (options.format == Format::parquet) return ".parquet";
  std::string own = options.format == Format::text ? ".txt" : ".jsonl";
  if (options.format == Format::csv) own = options.separator == '\t' ? ".tsv" : ".csv";
  if (options.compression == "gzip" || last_extension(path) == ".gz") return own + ".gz";
  return options.compression == "zstd" || last_extension(path) == ".zst" ? own + ".zst" : own;
}

/// Sorts the rows of a batch by folder, and keeps their order within each.
class RowsByFolder {
 public:
  struct Group {
    Folder folder;
    bool may_widen = false;
    Encoder sizes;
    std::string rows;
  };

  explicit RowsByFolder(const Folders& folders) : folders_(folders) {}

  Group& of(const Row& row, const Stamp& stamp) {
    key_.clear();
    folders_.append_key(key_, row, stamp);
    if (last_ != nullptr && key_.bytes() == last_key_) return *last_;
    last_key_ = key_.bytes();
    Group*& known = by_key_[last_key_];
    if (known == nullptr) {
      Folder folder = folders_.folder_of(row, stamp);
      Group*& same = by_path_[folder.path];
      if (same == nullptr) same = &groups_.emplace_back(Group{std::move(folder)});
      known = same;
    }
    last_ = known;
    return *known;
  }

  void append_to(std::string& encoded) const {
    Encoder head;
    for (const Group& group : groups_) {
      head.clear();
      head.put_blob(group.folder.path);
      head.put_count(group.folder.marked_size);
      tidemark::encode(group.folder.complete_at, head);
      tidemark::encode(group.may_widen, head);
      head.put_blob(group.sizes.bytes());
      head.put_count(group.rows.size());
      encoded.append(head.bytes()).append(group.rows);
    }
  }

 private:
  const Folders& folders_;
  std::deque<Group> groups_;
  std::unordered_map<std::string, Group*> by_key_;
  std::unordered_map<std::string, Group*> by_path_;
  Encoder key_;
  std::string last_key_;
  Group* last_ = nullptr;
};

}  // namespace

FolderRows FolderRows::take(Decoder& encoded) {
  return {{std::string(encoded.get_blob()), encoded.get_count(), decode<Timestamp>(encoded)},
          decode<bool>(encoded),
          encoded.get_blob(),
          encoded.get_blob()};
}

RowEncoder::RowEncoder(const std::string& path, const WriteOptions& options, const OutputOptions& output,
                       const PartColumns& columns)
    : output_(output),
      folders_(path, output, columns.columns),
      format_{.is_parquet = options.format == Format::parquet,
              .extension = part_extension(path, options),
              .compression = options.compression} {
  choose_columns(columns);
  if (format_.is_parquet) {
    choose_fields(columns);
  } else if (!columns.are_lines) {
    std::vector<OutputColumn> in_order = columns_;
    for (std::size_t i = 0; i < in_order.size(); ++i)
      in_order[i] = {in_order[i].name,
                     is_record(in_order[i]) ? OutputColumn::From::members : OutputColumn::From::position, i};
    is_ready_ = !formatter_.emplace(std::move(in_order), options).needs_first_row();
    format_.header = formatter_->header();
  }
}

void RowEncoder::choose_columns(const PartColumns& given) {
  std::set<std::string> names;
  for (const OutputColumn& column : given.columns) {
    if (!is_record(column) && !names.insert(column.name).second)
      throw InvalidPipeline(fmt::format("two output columns are named \"{}\"; rename one", column.name));
    if (is_record(column) || std::ranges::count(output_.partitions, column.name, &Partition::name) == 0)
      columns_.push_back(column);
  }
  if (columns_.empty()) refuse_no_columns();
  for (const Partition& partition : output_.partitions) {
    if (partition.is_column && !names.contains(partition.name)) taken_members_.push_back(partition.name);
  }
  if (std::ranges::any_of(columns_, is_record)) return;
  for (const auto& [name, type] : output_.types) {
    if (!names.contains(name))
      throw InvalidPipeline(
          fmt::format("a type is given for \"{}\", but the output has no such column; check its name", name));
  }
}

void RowEncoder::choose_fields(const PartColumns& given) {
  for (const OutputColumn& column : columns_) {
    MaybeType type = stamp_type(column.from);
    if (column.from == OutputColumn::From::position && column.position < given.types.size())
      type = given.types[column.position];
    // Unless it is asked for as JSON, what is nested stays so.
    if (type == ColumnType::json) type.reset();
    if (const auto stated = output_.types.find(column.name);
        stated != output_.types.end() && !is_record(column))
      type = stated->second;
    format_.fields.emplace_back(column.name, stated_as(type), is_record(column));
  }
}

void RowEncoder::open(const StreamTraits& traits, const PartFormat& earlier) {
  folders_.open(traits);
  windows_zone_ = traits.zone;
  if (format_.is_parquet) {
    if (format_.continues(earlier)) format_.saved_shape = earlier.saved_shape;
    shape_ = std::make_shared<ParquetShape>(format_.shape());
  } else if (formatter_ && !is_ready_ && formatter_->take_columns(earlier.member_names)) {
    take_header();
  }
}

void RowEncoder::learn_columns(const EachRow& rows) {
  rows([this](const Row& row, const Stamp& stamp) {
    if (is_ready_ || !formatter_) return;
    TypeConverter convert(output_.times, windows_zone_);
    Row first;
    keep(row, stamp, convert, first);
    const auto is_bare = [](const Value& record) {
      return record.kind() != Value::Kind::object || record.as_object().empty();
    };
    if (!taken_members_.empty() && std::ranges::all_of(columns_, is_record) &&
        std::ranges::all_of(first, is_bare))
      refuse_no_columns();
    formatter_->take_columns_from(first);
    take_header();
  });
}

void RowEncoder::take_header() {
  if (!formatter_) return;
  format_.header = formatter_->header();
  format_.member_names = formatter_->member_names();
  is_ready_ = true;
}

void RowEncoder::encode(const EachRow& rows, std::string& encoded) const {
  const std::shared_ptr<const ParquetShape> known = shape();
  TypeConverter convert(output_.times, windows_zone_);
  RowsByFolder groups(folders_);
  Row kept;
  Encoder saved;
  rows([&](const Row& row, const Stamp& stamp) {
    RowsByFolder::Group& group = groups.of(row, stamp);
    const std::size_t start = group.rows.size();
    keep(row, stamp, convert, kept);
    if (known) {
      group.may_widen = group.may_widen || !known->fits(kept);
      saved.clear();
      save_row(kept, saved);
      group.rows += saved.bytes();
    } else if (formatter_) {
      formatter_->append(group.rows, kept, stamp);
    } else {
      group.rows.append(kept.front().as_text()) += '\n';
    }
    group.sizes.put_count(group.rows.size() - start);
  });
  groups.append_to(encoded);
}

bool RowEncoder::widen(std::string_view rows) {
  std::shared_ptr<ParquetShape> wider;
  for_each_saved_row(rows, columns_.size(), [&](const Row& row) {
    if (wider ? wider->fits(row) : shape_->fits(row)) return;
    if (!wider) wider = std::make_shared<ParquetShape>(*shape_);
    wider->widen(row);
  });
  if (!wider) return false;
  for (const auto& [name, type] : output_.types) wider->state_member(name, stated_as(type));
  Encoder saved;
  wider->save(saved);
  format_.saved_shape = saved.bytes();
  const std::scoped_lock lock(mutex_);
  return !std::exchange(shape_, wider)->has_schema_of(*wider);
}

void RowEncoder::tell_of_unused_types() const {
  if (format_.saved_shape.empty() || !output_.notify) return;
  for (const auto& [name, type] : output_.types) {
    if (shape()->has_member(name) || std::ranges::count(columns_, name, &OutputColumn::name) > 0 ||
        std::ranges::count(output_.partitions, name, &Partition::name) > 0)
      continue;
    output_.notify(fmt::format(
        "WARNING: a type is given for \"{}\", but no record had such a field; check its name", name));
  }
}

std::shared_ptr<const ParquetShape> RowEncoder::shape() const {
  const std::scoped_lock lock(mutex_);
  return shape_;
}

void RowEncoder::keep(const Row& row, const Stamp& stamp, TypeConverter& convert, Row& kept) const {
  kept.clear();
  for (const OutputColumn& column : columns_) {
    if (is_record(column)) {
      kept.push_back(kept_members(row.at(column.position), convert));
    } else if (column.from == OutputColumn::From::position) {
      kept.push_back(typed(row.at(column.position), column.name, convert));
    } else {
      kept.push_back(typed(stamp_value(column.from, stamp), column.name, convert));
    }
  }
}

Value RowEncoder::kept_members(const Value& record, TypeConverter& convert) const {
  if (record.kind() != Value::Kind::object) return {};
  const std::span<const Member> members = record.as_object();
  const auto names_folder = [&](const std::string& name) {
    return std::ranges::any_of(output_.partitions,
                               [&](const Partition& each) { return is_same_column(each.name, name); });
  };
  std::vector<Member> kept;
  kept.reserve(members.size());
  for (const auto& [name, value] : members) {
    if (std::ranges::count(taken_members_, name) > 0) continue;
    std::string& new_name = kept.emplace_back(Member{name, typed(value, name, convert)}).name;
    // Readers would show the folder's value in place of this one.
    while (names_folder(new_name) ||
           (new_name != name && std::ranges::count(members, new_name, &Member::name) > 0))
      new_name.insert(0, "input_");
  }
  return Value::object(std::move(kept));
}

Value RowEncoder::typed(const Value& value, const std::string& column, TypeConverter& convert) const {
  const auto stated = output_.types.find(column);
  if (stated == output_.types.end()) return value;
  if (std::optional<Value> converted = convert(value, stated->second, column)) return *std::move(converted);
  if (output_.notify && !has_told_of_type_.exchange(true)) {
    output_.notify(
        fmt::format("WARNING: the column \"{}\" has the value {}, which is not of its stated type, so it "
                    "gets a type that holds that too",
                    column, excerpt(value)));
  }
  return value;
}

}  // namespace tidemark::sinks
