#pragma once

#include <cstddef>

namespace fairlead {

// Starts loading a whole object into the cache, so that its misses overlap instead of adding up.
template <class T>
void Prefetch(const T& object) {
  constexpr size_t kCacheLine = 64;
  const auto* bytes = static_cast<const char*>(static_cast<const void*>(&object));
  for (size_t offset = 0; offset < sizeof(T); offset += kCacheLine)
    __builtin_prefetch(bytes + offset);
}

}  // namespace fairlead
