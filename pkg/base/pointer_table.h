#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace fairlead {

// Pointers to items, by a hash that the caller works out and that several may have. It probes
// linearly in flat arrays, and so takes half the memory of a std::unordered_set, with no allocation
// for an item. `Pointer` may own its item.
template <class T, class Pointer = T*>
class PointerTable {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }

  void Insert(size_t hash, Pointer item) {
    if (++size_ * 4 > items_.size() * 3) Resize(std::max(kFewestSlots, items_.size() * 2));
    Place(Shorten(hash), std::move(item));
  }

  // `item` must have been inserted with that hash.
  void Erase(size_t hash, const T& item) {
    size_t hole = Wrap(Shorten(hash));
    while (std::to_address(items_[hole]) != &item) hole = Wrap(hole + 1);
    [[maybe_unused]] const Pointer erased = std::exchange(items_[hole], nullptr);
    // A search ends at an empty slot, so an item that it reaches only across the hole fills that.
    for (size_t slot = Wrap(hole + 1); items_[slot] != nullptr; slot = Wrap(slot + 1)) {
      if (Wrap(slot - hashes_[slot]) < Wrap(slot - hole)) continue;
      hashes_[hole] = hashes_[slot];
      items_[hole] = std::exchange(items_[slot], nullptr);
      hole = slot;
    }
    if (--size_ * 8 < items_.size() && items_.size() > kFewestSlots) Resize(items_.size() / 2);
  }

  // The first item that `accept` takes, or null. It is offered those with the hash, and few others.
  T* Find(size_t hash, auto&& accept) const {
    if (empty()) return nullptr;
    const uint32_t wanted = Shorten(hash);
    for (size_t slot = Wrap(wanted); items_[slot] != nullptr; slot = Wrap(slot + 1)) {
      if (hashes_[slot] == wanted && accept(*items_[slot])) return std::to_address(items_[slot]);
    }
    return nullptr;
  }

  // In no particular order. `visit` must not change the table.
  void ForEach(auto&& visit) const {
    for (const Pointer& item : items_) {
      if (item != nullptr) visit(*item);
    }
  }

 private:
  static constexpr size_t kFewestSlots = 2;

  // Mixes it too, so that an address will do for a hash.
  static uint32_t Shorten(size_t hash) {
    constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    const uint64_t mixed = hash * kGoldenRatio;
    return static_cast<uint32_t>(((mixed ^ (mixed >> 32)) * kGoldenRatio) >> 32);
  }

  [[nodiscard]] size_t Wrap(size_t slot) const { return slot & (items_.size() - 1); }

  void Place(uint32_t hash, Pointer item) {
    size_t slot = Wrap(hash);
    while (items_[slot] != nullptr) slot = Wrap(slot + 1);
    hashes_[slot] = hash;
    items_[slot] = std::move(item);
  }

  void Resize(size_t slots) {
    const std::vector<uint32_t> hashes = std::exchange(hashes_, std::vector<uint32_t>(slots));
    std::vector<Pointer> items = std::exchange(items_, std::vector<Pointer>(slots));
    for (size_t slot = 0; slot < items.size(); ++slot) {
      if (items[slot] != nullptr) Place(hashes[slot], std::move(items[slot]));
    }
  }

  std::vector<uint32_t> hashes_;
  std::vector<Pointer> items_;  // A power of two of slots. A quarter or more are empty.
  size_t size_ = 0;
};

}  // namespace fairlead
