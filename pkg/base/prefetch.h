#pragma once

#include <cstddef>

namespace fairlead {

// Has the processor begin to load the first `lines` cache lines of an object, without waiting.
template <class T>
void Prefetch(const T& object, size_t lines = 1) {
  constexpr size_t kCacheLine = 64;
  const auto* bytes = reinterpret_cast<const std::byte*>(&object);
  for (size_t line = 0; line < lines; ++line) __builtin_prefetch(bytes + (line * kCacheLine));
}

}  // namespace fairlead
