#pragma once

#include <boost/describe/class.hpp>

#include "tidemark/time.hpp"

namespace tidemark {

/// A right element matches a left one if its time less the left's is from `from` to `to`, both included.
struct Within {
  Duration from{};
  Duration to{};
};

/// A match. In a left join `Right` is a `std::optional`, empty for a left element that found none.
template <class Left, class Right>
struct Joined {
  Left left;
  Right right;

  friend bool operator==(const Joined&, const Joined&) = default;
  BOOST_DESCRIBE_CLASS(Joined, (), (left, right), (), ())
};

}  // namespace tidemark
