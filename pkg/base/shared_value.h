#pragma once

#include <memory>
#include <utility>

namespace fairlead {

// A value that is only ever replaced whole, so its copies can share one instance. It is a `T{}`
// until it is set, which takes no allocation.
template <class T>
class SharedValue {
 public:
  SharedValue() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for a field of type T.
  SharedValue(T value) : value_(std::make_shared<const T>(std::move(value))) {}

  const T& operator*() const { return value_ ? *value_ : kDefault; }
  const T* operator->() const { return &**this; }

  // Gives up its own instance if the other's is equal.
  void ShareIfEqual(const SharedValue& other) {
    if (*this == other) value_ = other.value_;
  }

  friend bool operator==(const SharedValue& a, const SharedValue& b) {
    return a.value_ == b.value_ || *a == *b;
  }

 private:
  static inline const T kDefault{};

  std::shared_ptr<const T> value_;
};

}  // namespace fairlead
