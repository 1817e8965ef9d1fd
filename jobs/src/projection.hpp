#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "field_sample.hpp"
#include "tidemark/io/time_reader.hpp"
#include "tidemark/jobs/expression.hpp"
#include "tidemark/jobs/job.hpp"

namespace tidemark::jobs {

class Origin;

/// What later steps need a value to be. A record that cannot provide it is bad.
enum class Use : std::uint8_t {
  as_read,
  number,   ///< A number or null.
  summand,  ///< As `number`, but no integer beyond 64 bits.
  ordered,  ///< A number if it spells one, and never a list or an object.
};

/// Gathers all that a job asks of its records, and gives each thing a position in their rows. So only those
/// fields are decoded, and whatever can go wrong with a record does so while its place is known.
class Projection {
 public:
  /// `origin` must outlive this, but not what this makes.
  Projection(const Origin& origin, Notify notify);

  /// Where a field will be.
  std::size_t field(const std::string& name, Use use = Use::as_read);

  /// Where the value of an expression, or of the field with exactly that name, will be.
  std::size_t argument(const std::string& text, Use use);

  /// Filters the records by an expression, before any of the values above is checked.
  void keep_if(const std::string& condition);

  // These come last.

  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }

  /// For reading `source`, which must have been made for `fields()`.
  [[nodiscard]] ReadOptions<Row> read_options(SourceBase& source) const;

  /// Has checkpoints keep the units of time that were inferred.
  void remember_units(Pipeline& pipeline) const;

  /// The fields that are aggregated as numbers.
  [[nodiscard]] FieldNames numeric_fields() const;

 private:
  struct Clock {
    std::size_t position;
    TimeReader reader;

    Timestamp operator()(const Row& row) const { return reader(row[position]); }
  };

  /// Brings one position of a row into the form that its use needs.
  struct Preparation {
    std::size_t position;
    Use use;
    std::string name;
    std::optional<Expression> computed;

    void operator()(Row& row) const;
  };

  Clock clock(const std::string& name, const std::string& format);
  std::size_t computed(Expression expression, std::string name, Use use);
  std::optional<Expression> built_in(const std::string& name);
  Expression reader_of(const std::string& name);
  bool sampled(std::string_view name);
  const std::optional<FieldNames>& sample();

  const Origin& origin_;
  const SourceSpec& spec_;
  Notify notify_;
  std::vector<Field> fields_;
  std::map<std::pair<std::string, Use>, std::size_t> positions_;
  std::vector<Preparation> preparations_;
  std::optional<Expression> condition_;
  std::optional<Clock> event_time_;
  std::optional<Clock> arrival_time_;
  std::optional<FieldNames> sample_;
  bool has_sampled_ = false;
};

}  // namespace tidemark::jobs
