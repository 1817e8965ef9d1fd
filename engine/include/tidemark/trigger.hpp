#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/time.hpp"

namespace tidemark {

/// Says when a window fires. A value, built by the functions below and nested freely. They throw
/// `InvalidPipeline` for an argument that makes no sense.
class Trigger {
 public:
  enum class Kind : std::uint8_t {
    default_trigger,
    watermark,
    early_late,  ///< Its children are the early trigger and, if there is one, the late trigger.
    count,
    delay,
    repeat,
    any,
    all,
    each,
    until,
    never
  };

  /// The default trigger: fires when the watermark passes the window's end, then for each late bundle.
  Trigger() = default;

  /// For `after_watermark()`: also fires each time `trigger` does before the watermark passes.
  [[nodiscard]] Trigger early(Trigger trigger) const;

  /// For `after_watermark()`: also fires each time `trigger` does after the watermark has passed.
  [[nodiscard]] Trigger late(Trigger trigger) const;

  /// For `after_delay()`: rounds the deadline up to the next multiple of `period`, counted from `offset`.
  [[nodiscard]] Trigger aligned_to(Duration period, Duration offset = {}) const;

  /// Fires as this does, until `last` fires once more and finishes it: Beam's `orFinally`.
  [[nodiscard]] Trigger until(Trigger last) const;

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::vector<Trigger>& children() const { return children_; }
  [[nodiscard]] std::int64_t count() const { return count_; }

  /// When an `after_delay` trigger whose first element came at `now` is due.
  [[nodiscard]] Timestamp deadline(Timestamp now) const;

  /// Whether it can finish, after which a window with it at the root would ignore its elements.
  [[nodiscard]] bool may_finish() const;

  /// What a later grouping inherits: a trigger that passes this one's panes on without waiting again.
  [[nodiscard]] Trigger continuation() const;

  friend bool operator==(const Trigger&, const Trigger&) = default;

 private:
  friend Trigger after_watermark();
  friend Trigger after_count(std::int64_t count);
  friend Trigger after_delay(Duration delay);
  friend Trigger repeat(Trigger trigger);
  friend Trigger after_any(std::vector<Trigger> triggers);
  friend Trigger after_all(std::vector<Trigger> triggers);
  friend Trigger after_each(std::vector<Trigger> triggers);
  friend Trigger never();
  friend std::string to_string(const Trigger& trigger);

  explicit Trigger(Kind kind, std::vector<Trigger> children = {})
      : kind_(kind), children_(std::move(children)) {}

  Kind kind_ = Kind::default_trigger;
  std::vector<Trigger> children_;
  std::int64_t count_ = 0;
  Duration delay_{};
  Duration period_{};
  Duration offset_{};
};

/// Fires once, when the watermark passes the window's end. Add `.early()` and `.late()` for more.
[[nodiscard]] Trigger after_watermark();

/// Fires once, when the pane has `count` elements.
[[nodiscard]] Trigger after_count(std::int64_t count);

/// Fires once, when the processing clock is more than `delay` past the pane's first element.
[[nodiscard]] Trigger after_delay(Duration delay);

/// Fires whenever `trigger` does, and starts it again when it finishes.
[[nodiscard]] Trigger repeat(Trigger trigger);

/// Fires once, when any of two or more triggers does.
[[nodiscard]] Trigger after_any(std::vector<Trigger> triggers);

/// Fires once, when all of two or more triggers are ready.
[[nodiscard]] Trigger after_all(std::vector<Trigger> triggers);

/// Fires as the first of two or more triggers does until that finishes, then as the second, and so on.
[[nodiscard]] Trigger after_each(std::vector<Trigger> triggers);

/// Never fires, so a window gives one pane, when it expires.
[[nodiscard]] Trigger never();

/// As the command line spells it: `watermark(early=delay(1m), late=count(1))`.
[[nodiscard]] std::string to_string(const Trigger& trigger);

}  // namespace tidemark
