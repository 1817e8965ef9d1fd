#include "functions/operand.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::jobs {

Operand Operand::borrowed(const Vector& vector, const std::uint32_t* rows) {
  Operand result;
  result.vector_ = &vector;
  result.places_ = rows;
  return result;
}

Operand Operand::repeated(const Vector& vector) {
  Operand result = borrowed(vector, nullptr);
  result.step_ = 0;
  return result;
}

Operand Operand::of_spare_vector() {
  static thread_local std::vector<std::unique_ptr<Vector>> spares;
  if (spares.empty()) spares.push_back(std::make_unique<Vector>());
  Vector* const spare = spares.back().release();
  spares.pop_back();
  Operand result = borrowed(*spare, nullptr);
  result.own_.reset(spare, [](Vector* used) {
    used->clear();
    spares.emplace_back(used);
  });
  return result;
}

Operand Operand::select(const std::shared_ptr<const Rows>& rows) const {
  Operand result = *this;
  if (is_repeated()) return result;
  result.own_places_ = rows;
  if (places_ != nullptr) {
    Rows places = *rows;
    for (std::uint32_t& place : places) place = places_[place];
    result.own_places_ = std::make_shared<const Rows>(std::move(places));
  }
  result.places_ = result.own_places_->data();
  return result;
}

void Operand::store(Vector& out, std::size_t size) && {
  if (is_repeated()) {
    for (std::size_t row = 0; row < size; ++row) out.copy_from(*vector_, 0);
  } else if (own_.use_count() == 1 && places_ == nullptr && own_->size() == size) {
    std::swap(out, *own_);
  } else {
    out.gather(*vector_, {size, places_});
  }
  *this = {};
}

void Operand::store_at(tidemark::detail::Selection places, Vector& out, std::size_t size) && {
  // What was computed before a filter is in place already.
  const bool is_in_place = vector_->size() == size && places_ != nullptr && places.rows != nullptr &&
                           std::equal(places_, places_ + places.size, places.rows);
  if (is_in_place && own_.use_count() == 1) {
    std::swap(out, *own_);
  } else if (is_in_place && !vector_->words().empty()) {
    out = *vector_;
  } else {
    std::move(*this).store(out, places.size);
    out.spread(places, size);
  }
  *this = {};
}

}  // namespace tidemark::jobs
