// The W3C's extended log format: rows as in CSV, under a directive that names their columns.

#include <sstream>
#include <utility>

#include "read/csv_header.hpp"
#include "read/formats.hpp"
#include "read/lines.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::string_view fields_directive = "#Fields:";

std::vector<std::string> names_in_directive(std::string_view line) {
  std::istringstream words{std::string(line.substr(fields_directive.size()))};
  std::vector<std::string> names;
  for (std::string name; words >> name;) names.push_back(name);
  return names;
}

bool is_no_entry(std::string_view line) { return line.starts_with('#') || trim(line).empty(); }

/// Servers part cells with tabs or with spaces, and no directive says which.
class W3cDecoder final : public RecordDecoder {
 public:
  W3cDecoder(const RecordLayout& by_tabs, const RecordLayout& by_spaces)
      : tabs_(by_tabs.decoder()), spaces_(by_spaces.decoder()) {}

  void decode(std::string_view record, Row& row) override {
    (record.find('\t') == std::string_view::npos ? spaces_ : tabs_)->decode(record, row);
  }

 private:
  // This format has no quick scan, so every record goes to `decode`.
  void scan(const char* /*text*/, std::span<const Located> /*records*/, std::span<bool> /*taken*/) override {}
  void push_scanned(std::size_t /*field*/, std::size_t /*first*/, std::size_t /*count*/,
                    Vector& /*values*/) override {}

  std::unique_ptr<RecordDecoder> tabs_;
  std::unique_ptr<RecordDecoder> spaces_;
};

class W3cLayout final : public RecordLayout {
 public:
  W3cLayout(std::vector<std::string> names, char newline, const WantedFields& wanted_fields)
      : names_(std::move(names)),
        newline_(newline),
        tabs_(parted_by('\t', wanted_fields)),
        spaces_(parted_by(' ', wanted_fields)) {}

  Cut cut(std::string_view text, std::size_t max_records, bool ended,
          std::vector<Located>& records) const override {
    return cut_each(text, max_records, records, [&](std::string_view rest) {
      Extent line = find_line(rest, ended, newline_);
      line.blank = is_no_entry(line.record);
      if (!line.record.starts_with(fields_directive) || names_in_directive(line.record) == names_)
        return line;
      // Skipping it would misread all that follows. The rows above it go first, so that its line is named.
      if (rest.size() < text.size()) return Extent{};
      throw BadInput("#Fields names other columns here than at the top; split the file at this line");
    });
  }

  std::unique_ptr<RecordDecoder> decoder() const override {
    return std::make_unique<W3cDecoder>(*tabs_, *spaces_);
  }

 private:
  std::shared_ptr<const RecordLayout> parted_by(char separator, const WantedFields& wanted_fields) const {
    CsvHeader header{.syntax = {.separator = separator, .quoting = CsvSyntax::Quoting::within_line},
                     .names = names_,
                     .source = CsvHeader::Source::directive};
    if (!names_.empty()) header.pick(wanted_fields);
    return csv_layout(std::move(header), wanted_fields, {});
  }

  std::vector<std::string> names_;  // None if the input has no entry.
  char newline_;
  std::shared_ptr<const RecordLayout> tabs_;
  std::shared_ptr<const RecordLayout> spaces_;
};

}  // namespace

std::optional<Opening> open_w3c(std::string_view head, bool ended, const WantedFields& wanted_fields) {
  const auto newline = newline_of(head, ended);
  if (!newline) return std::nullopt;
  Cut preamble;
  std::vector<std::string> names;
  while (names.empty()) {
    const Extent line = find_line(head.substr(preamble.size), ended, *newline);
    if (!line && !ended) return std::nullopt;
    if (!line) break;
    if (!is_no_entry(line.record))
      throw InvalidPipeline(in_users_terms(
          "no #Fields line comes before the first entry; add one, or give --format csv and --columns"));
    require_utf8(line.record);
    if (line.record.starts_with(fields_directive)) names = names_in_directive(line.record);
    preamble = {.size = preamble.size + line.size, .lines = preamble.lines + line.lines};
  }
  return Opening{.layout = std::make_shared<W3cLayout>(std::move(names), *newline, wanted_fields),
                 .preamble = preamble};
}

}  // namespace tidemark::io::detail
