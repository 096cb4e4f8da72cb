#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>

namespace fairlead {

// One pointer to a value of which a table keeps a single copy, for as long as anyone holds it. A
// default one reads as `T{}`.
template <class T>
class Interned {
  struct Uses;
  using Values = std::map<T, Uses, std::less<>>;
  struct Uses {
    Values* values = nullptr;
    int64_t count = 0;
  };

 public:
  // It must outlive what it hands out.
  class Table {
   public:
    Table() = default;
    Table(const Table&) = delete;
    Table& operator=(const Table&) = delete;

    [[nodiscard]] Interned Intern(const auto& value) {
      auto entry = values_.find(value);
      if (entry == values_.end()) entry = values_.emplace(value, Uses{&values_}).first;
      return Interned(*entry);
    }

   private:
    Values values_;
  };

  Interned() = default;
  ~Interned() {
    if (entry_ == nullptr || --entry_->second.count > 0) return;
    Values& values = *entry_->second.values;
    values.erase(values.find(entry_->first));
  }
  Interned(Interned&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Interned& operator=(Interned&& other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }

  const T& operator*() const { return entry_ != nullptr ? entry_->first : kDefault; }
  const T* operator->() const { return &**this; }

 private:
  explicit Interned(std::pair<const T, Uses>& entry) : entry_(&entry) { ++entry.second.count; }

  static inline const T kDefault{};

  std::pair<const T, Uses>* entry_ = nullptr;
};

}  // namespace fairlead
