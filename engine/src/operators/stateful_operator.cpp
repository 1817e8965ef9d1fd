#include "operators/stateful_operator.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/serialization.hpp"
#include "operators/named_timers.hpp"
#include "state/timer_heap.hpp"

namespace tidemark::detail {
namespace {

constexpr std::array domains{Domain::event_time, Domain::clock};

/// A cell's timers on one clock.
struct CellTimers {
  NamedTimers pending;
  /// The time of the cell's one entry in its key's heap that is not stale.
  Timestamp filed = Timestamp::max();
};

/// A cell lives while it has state or timers, and no longer than its window.
struct CellState {
  Window window;
  std::any state;
  std::array<CellTimers, 2> timers;
  /// The epoch of the cell's heap entries. Each life of the cell has a new one.
  std::uint64_t epoch = 0;
  bool alive = false;
  bool is_due = false;
  bool is_in_batch = false;

  CellTimers& timers_on(Domain domain) { return timers[static_cast<std::size_t>(domain)]; }
};

struct KeyCells {
  std::map<Window, CellState*> cells;
  std::array<TimerHeap<CellState>, 2> visits;

  TimerHeap<CellState>& visits_by(Domain domain) { return visits[static_cast<std::size_t>(domain)]; }
};

auto is_stale_in(Domain domain) {
  return [domain](const TimerHeap<CellState>::Entry& entry) {
    return entry.owner->epoch != entry.epoch || entry.owner->timers_on(domain).filed != entry.time;
  };
}

/// A stateful step for one shard. It keeps a cell for each key in each window, and is that cell to the
/// handler.
class StatefulOperator : public KeyedOperator, protected Cell {
 public:
  StatefulOperator(const WindowingStrategy& strategy, const Handler& handler, ShardContext& shard)
      : strategy_(strategy),
        handler_(handler),
        shard_(shard),
        cells_of_(shard.keys.pool().add_object<KeyCells>()) {
    shard.key_timers.use_clock();
  }

  void take_bundle(std::span<const Route> bundle, std::span<StoredKey*> keys) override {
    for (std::size_t i = 0; i < bundle.size(); ++i) {
      shard_.set_current_element(bundle[i]);
      if (!open_for(bundle[i], keys[i])) continue;
      handler_.on_element(*this, shard_.input->values(), shard_.input->row(element_));
      settle_cell();
    }
    for (StoredKey* key : keys) {
      if (key != nullptr && key->alive) settle(*key);
    }
  }

  void fire_timers(StoredKey& key) override {
    for (CellState* cell : take_due(key)) visit(key, *cell);
    settle(key);
  }

  void settle(StoredKey& key) final {
    KeyCells& own = cells_of_.of(key);
    if (own.cells.empty()) return shard_.erase(key);
    const auto first = [&own](Domain domain) { return own.visits_by(domain).first(is_stale_in(domain)); };
    shard_.key_timers.set(key, {first(Domain::event_time), first(Domain::clock)}, shard_.now());
  }

  [[nodiscard]] std::size_t windows_per_timer() const override {
    return handler_.passes_elements_on() ? 0 : 1;
  }

  void list_due(StoredKey& key, ClosingQueue& queue) override {
    const std::span<CellState* const> due = take_due(key);
    if (due.empty()) settle(key);
    for (CellState* cell : due) queue.add(cell->window, key, cell);
  }

  void close(const Closing& closing, ClosingQueue& /*queue*/) override {
    visit(*closing.key, *static_cast<CellState*>(closing.state));
  }

  void take_out_due(StoredKey& key, const TakeWindow& take) override {
    key_ = &key;
    for (CellState* cell : take_due(key)) {
      body_.clear();
      save_cell(*cell, body_);
      take(cell->window, body_.bytes());
      cell_ = cell;
      erase_cell();
    }
  }

  void* put_back(StoredKey& key, Decoder& in) override {
    load_cell(key, in);
    return cell_;
  }

  // A key's body is its cells, each with its state and its timers.

  void save(StoredKey& key, Encoder& body) override {
    const auto& cells = cells_of_.of(key).cells;
    body.put_count(cells.size());
    for (const auto& [window, cell] : cells) save_cell(*cell, body);
  }

  void load(StoredKey& key, Decoder& body) override {
    for (std::uint64_t left = body.get_count(); left > 0; --left) {
      load_cell(key, body);
      settle_cell();
    }
  }

  void drop(StoredKey& key) override {
    key_ = &key;
    for (const auto& cells = cells_of_.of(key).cells; !cells.empty(); erase_cell())
      cell_ = cells.begin()->second;
  }

  [[nodiscard]] std::size_t key_overhead() const override {
    constexpr std::size_t nodes_and_timers = 320;
    return nodes_and_timers + shard_.keys.pool().stride() + sizeof(CellState);
  }

 protected:
  /// Lists a key's cells that have a timer due. At the end of input that is all of them, since the global
  /// window has no timer for its expiry.
  std::span<CellState* const> take_due(StoredKey& key) {
    KeyCells& own = cells_of_.of(key);
    due_.clear();
    if (watermark() == max_time) {
      for (const auto& [window, cell] : own.cells) due_.push_back(cell);
      return due_;
    }
    for (const Domain domain : domains) {
      const Timestamp now = domain == Domain::clock ? clock() : watermark();
      while (own.visits_by(domain).first(is_stale_in(domain)) < now) {
        CellState& cell = own.visits_by(domain).pop();
        cell.timers_on(domain).filed = Timestamp::max();
        if (!std::exchange(cell.is_due, true)) due_.push_back(&cell);
      }
    }
    return due_;
  }

  /// Runs all of a cell's due timers, those that they set included.
  void visit(StoredKey& key, CellState& cell) {
    key_ = &key;
    cell_ = &cell;
    while (take_due_timer()) handler_.on_timer(*this, timer_);
    end_visit();
  }

  void end_visit() {
    cell_->is_due = false;
    if (watermark() <= expiry()) return settle_cell();
    stamp_ = {cell_->window.last(), cell_->window};
    if (cell_->state.has_value()) handler_.on_expiry(*this);
    erase_cell();
  }

  /// Makes the current cell's first due timer the current one, if it has any.
  bool take_due_timer() {
    // A timer lies beyond the window's expiry only if an earlier run had more lateness. It must still fire.
    if (watermark() > expiry()) return take_first(Domain::event_time, Timestamp::max());
    return take_first(Domain::event_time, watermark()) || take_first(Domain::clock, clock());
  }

  bool take_first(Domain domain, Timestamp now) {
    const NamedTimers& pending = cell_->timers_on(domain).pending;
    if (pending.first_due() >= now) return false;
    timer_ = pending.first_name();
    stamp_ = {pending.find(timer_)->output_time, cell_->window};
    cancel_timer(domain, timer_);
    return true;
  }

  /// Makes an element and its cell the current ones. Returns false, having refused the element, if it is
  /// late.
  bool open_for(const Route& route, StoredKey*& key) {
    element_ = route.element;
    stamp_ = shard_.input->stamp(element_);
    if (has_expired(stamp_.window.last())) {
      refuse(Refusal::late);
      return false;
    }
    open(shard_.key_for(route, key), stamp_.window);
    return true;
  }

  /// Makes a cell the current one.
  void open(StoredKey& key, const Window& window) {
    key_ = &key;
    CellState*& cell = cells_of_.of(key).cells[window];
    if (cell == nullptr) {
      if (spare_.empty()) spare_.push_back(&pool_.append());
      cell = spare_.back();
      spare_.pop_back();
      pool_.begin_life(*cell);
      cell->window = window;
      if (handler_.handles_expiry()) shard_.add_hold(window.last());
    }
    cell_ = cell;
  }

  /// Frees the current cell if it is empty, and else sees that it is visited when it must be.
  void settle_cell() {
    const bool has_timers =
        std::ranges::any_of(cell_->timers, [](const CellTimers& each) { return !each.pending.empty(); });
    if (!has_timers && !cell_->state.has_value()) return erase_cell();
    for (const Domain domain : domains) {
      CellTimers& timers = cell_->timers_on(domain);
      const Timestamp next = next_visit(domain);
      if (next >= timers.filed) continue;
      timers.filed = next;
      cells_of_.of(*key_).visits_by(domain).push({next, cell_, cell_->epoch}, is_stale_in(domain));
    }
  }

  [[nodiscard]] Timestamp next_visit(Domain domain) const {
    const Timestamp due = cell_->timers_on(domain).pending.first_due();
    const bool expires = domain == Domain::event_time && !cell_->window.is_global();
    return expires ? std::min(due, expiry()) : due;
  }

  void erase_cell() {
    for (const Domain domain : domains) {
      CellTimers& timers = cell_->timers_on(domain);
      while (!timers.pending.empty()) cancel_timer(domain, std::string{timers.pending.first_name()});
      timers.filed = Timestamp::max();
    }
    if (handler_.handles_expiry()) shard_.release_hold(cell_->window.last());
    cells_of_.of(*key_).cells.erase(cell_->window);
    cell_->state.reset();
    cell_->is_due = false;
    ++cell_->epoch;
    pool_.end_life(*cell_);
    spare_.push_back(cell_);
  }

  void save_cell(const CellState& cell, Encoder& out) const {
    put_window(cell.window, out);
    out.put_byte(cell.state.has_value() ? 1 : 0);
    if (cell.state.has_value()) handler_.save(cell.state, out);
    for (const CellTimers& timers : cell.timers) {
      out.put_count(timers.pending.all().size());
      for (const auto& [name, setting] : timers.pending.all()) {
        out.put_blob(name);
        encode(std::pair{setting.due, setting.output_time}, out);
        out.put_byte(setting.holds ? 1 : 0);
      }
    }
  }

  void load_cell(StoredKey& key, Decoder& in) {
    open(key, get_window(in));
    if (in.get_byte() != 0) handler_.load(cell_->state, in);
    for (const Domain domain : domains) {
      for (std::uint64_t left = in.get_count(); left > 0; --left) {
        const std::string_view name = in.get_blob();
        set_timer(domain, name, {decode<Timestamp>(in), decode<Timestamp>(in), in.get_byte() != 0});
      }
    }
  }

  // These members are the `Cell` that the handler sees.
  [[nodiscard]] std::string_view key() const final { return key_->bytes(); }
  [[nodiscard]] const Stamp& stamp() const final { return stamp_; }
  [[nodiscard]] Timestamp watermark() const final { return shard_.watermark; }
  [[nodiscard]] Timestamp clock() const final { return shard_.clock; }
  [[nodiscard]] Duration allowed_lateness() const final { return strategy_.lateness; }
  [[nodiscard]] Timestamp expiry() const final { return strategy_.expiry(cell_->window); }
  [[nodiscard]] bool has_expired(Timestamp time) const final {
    return time < shard_.horizon(strategy_.lateness);
  }
  std::any& state() final { return cell_->state; }
  Column& output() final { return *shard_.output->values; }
  void refuse(Refusal why) final { shard_.refuse(element_, why); }

  void set_timer(Domain domain, std::string_view name, const TimerSetting& setting) final {
    NamedTimers& pending = cell_->timers_on(domain).pending;
    if (const TimerSetting* old = pending.find(name); old != nullptr && *old == setting) return;
    cancel_timer(domain, name);
    pending.add(name, setting);
    if (setting.holds) shard_.add_hold(setting.output_time);
  }

  void cancel_timer(Domain domain, std::string_view name) final {
    const std::optional<TimerSetting> old = cell_->timers_on(domain).pending.cancel(name);
    if (old && old->holds) shard_.release_hold(old->output_time);
  }

  void emitted(Timestamp time) final {
    Emission& emission = shard_.emitted({time, stamp_.window, stamp_.pane}, *key_);
    if (handler_.passes_elements_on()) emission.item = shard_.item;
  }

  const WindowingStrategy& strategy_;
  const Handler& handler_;
  ShardContext& shard_;
  PoolPart<KeyCells> cells_of_;
  Pool<CellState> pool_;
  std::vector<CellState*> spare_;

  StoredKey* key_ = nullptr;
  CellState* cell_ = nullptr;
  Stamp stamp_;
  std::uint32_t element_ = 0;
  std::string timer_;

  std::vector<CellState*> due_;
  Encoder body_;
};

/// The operator for a handler that takes batches. It only lists what the shard gives it, until
/// `finish_elements`.
class BatchingOperator final : public StatefulOperator {
 public:
  using StatefulOperator::StatefulOperator;

  [[nodiscard]] bool works_in_batches() const override { return true; }

  void take_bundle(std::span<const Route> bundle, std::span<StoredKey*> keys) override {
    for (std::size_t i = 0; i < bundle.size(); ++i) {
      if (!open_for(bundle[i], keys[i])) continue;
      list(*key_, *cell_);
      calls_.emplace_back(*this);
      rows_.push_back(static_cast<std::uint32_t>(shard_.input->row(element_)));
    }
  }

  void fire_timers(StoredKey& key) override {
    keys_.push_back(&key);
    for (CellState* cell : take_due(key)) list(key, *cell);
  }

  void close(const Closing& closing, ClosingQueue& /*queue*/) override {
    list(*closing.key, *static_cast<CellState*>(closing.state));
  }

  void finish_elements() override {
    shard_.item = no_item;
    calls_.empty() ? call_for_timers() : call_for_elements();
    for (StoredKey* key : keys_) {
      if (key->alive) settle(*key);
    }
    keys_.clear();
  }

 private:
  /// A cell as it was current when the call was listed. Each use makes it current again.
  class Call final : public Cell {
   public:
    explicit Call(BatchingOperator& owner)
        : owner_(owner),
          key_(owner.key_),
          cell_(owner.cell_),
          stamp_(owner.stamp_),
          cause_(owner.shard_.cause) {}

    [[nodiscard]] std::string_view key() const override { return key_->bytes(); }
    [[nodiscard]] const Stamp& stamp() const override { return stamp_; }
    [[nodiscard]] Timestamp watermark() const override { return owner_.watermark(); }
    [[nodiscard]] Timestamp clock() const override { return owner_.clock(); }
    [[nodiscard]] Duration allowed_lateness() const override { return owner_.allowed_lateness(); }
    [[nodiscard]] Timestamp expiry() const override { return current().expiry(); }
    [[nodiscard]] bool has_expired(Timestamp time) const override { return owner_.has_expired(time); }
    std::any& state() override { return cell_->state; }
    void set_timer(Domain domain, std::string_view name, const TimerSetting& setting) override {
      current().set_timer(domain, name, setting);
    }
    void cancel_timer(Domain domain, std::string_view name) override { current().cancel_timer(domain, name); }
    void emitted(Timestamp time) override { current().emitted(time); }
    Column& output() override { return owner_.output(); }
    void refuse(Refusal /*why*/) override { TIDEMARK_ASSERT(false); }

   private:
    [[nodiscard]] Cell& current() const {
      owner_.key_ = key_;
      owner_.cell_ = cell_;
      owner_.stamp_ = stamp_;
      owner_.shard_.cause = cause_;
      return owner_;
    }

    BatchingOperator& owner_;
    StoredKey* key_;
    CellState* cell_;
    Stamp stamp_;
    std::uint32_t cause_;
  };

  struct Listed {
    StoredKey* key;
    CellState* cell;
  };

  void list(StoredKey& key, CellState& cell) {
    if (std::exchange(cell.is_in_batch, true)) return;
    listed_.push_back({&key, &cell});
    keys_.push_back(&key);
  }

  void make_current(const Listed& listed) {
    key_ = listed.key;
    cell_ = listed.cell;
  }

  void call_for_elements() {
    call(&shard_.input->values());
    for (const Listed& listed : listed_) {
      make_current(listed);
      cell_->is_in_batch = false;
      settle_cell();
    }
    listed_.clear();
  }

  /// A timer may set or cancel its cell's others, so each batch has only the first of each cell.
  void call_for_timers() {
    while (!listed_.empty()) {
      std::size_t kept = 0;
      for (const Listed listed : listed_) {
        make_current(listed);
        if (take_due_timer()) {
          calls_.emplace_back(*this);
          timers_.push_back(timer_);
          listed_[kept++] = listed;
        } else {
          cell_->is_in_batch = false;
          end_visit();
        }
      }
      listed_.resize(kept);
      if (!calls_.empty()) call(nullptr);
    }
  }

  void call(const Column* values) {
    call_cells_.clear();
    for (Call& each : calls_) call_cells_.push_back(&each);
    handler_.on_calls({call_cells_, values, rows_, timers_});
    calls_.clear();
    rows_.clear();
    timers_.clear();
  }

  std::vector<Listed> listed_;
  std::vector<StoredKey*> keys_;  ///< The keys to settle, some of them twice.
  std::vector<Call> calls_;
  std::vector<Cell*> call_cells_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::string> timers_;
};

}  // namespace

std::unique_ptr<KeyedOperator> make_stateful_operator(const WindowingStrategy& strategy,
                                                      const Handler& handler, ShardContext& shard) {
  if (handler.takes_batches()) return std::make_unique<BatchingOperator>(strategy, handler, shard);
  return std::make_unique<StatefulOperator>(strategy, handler, shard);
}

}  // namespace tidemark::detail
