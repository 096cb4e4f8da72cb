#pragma once

#include <cstddef>
#include <vector>

namespace fairlead {

// Items in the order of adding: an Agenda without times, which allocates nothing. An item takes
// part through an Entry, which it owns and which leaves the roster when it dies.
template <class T>
class Roster {
 public:
  // Is on at most one roster at a time.
  class Entry {
   public:
    Entry() = default;
    ~Entry() { Leave(); }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    [[nodiscard]] bool IsListed() const { return roster_ != nullptr; }

    void Leave() {
      if (!IsListed()) return;
      (previous_ != nullptr ? previous_->next_ : roster_->first_) = next_;
      (next_ != nullptr ? next_->previous_ : roster_->last_) = previous_;
      --roster_->size_;
      roster_ = nullptr;
    }

   private:
    friend class Roster;
    Roster* roster_ = nullptr;
    T* item_ = nullptr;
    Entry* previous_ = nullptr;
    Entry* next_ = nullptr;
  };

  Roster() = default;
  ~Roster() {
    for (Entry* entry = first_; entry != nullptr; entry = entry->next_) entry->roster_ = nullptr;
  }
  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;

  [[nodiscard]] bool empty() const { return first_ == nullptr; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] T* First() const { return empty() ? nullptr : first_->item_; }

  void Add(T& item, Entry& entry) {
    entry.Leave();
    entry.roster_ = this;
    entry.item_ = &item;
    entry.previous_ = last_;
    entry.next_ = nullptr;
    (empty() ? first_ : last_->next_) = &entry;
    last_ = &entry;
    ++size_;
  }

  // Takes off the first item, if there is one.
  T* Pop() {
    T* item = First();
    if (item != nullptr) first_->Leave();
    return item;
  }

  // The first item that `accept` takes.
  T* Find(auto&& accept) const {
    for (const Entry* entry = first_; entry != nullptr; entry = entry->next_) {
      if (accept(*entry->item_)) return entry->item_;
    }
    return nullptr;
  }

  // `visit` must not change the roster.
  void ForEach(auto&& visit) const {
    for (const Entry* entry = first_; entry != nullptr; entry = entry->next_) visit(*entry->item_);
  }

  // A copy, so that the caller may change the roster on the way.
  [[nodiscard]] std::vector<T*> Items() const {
    std::vector<T*> items;
    items.reserve(size_);
    ForEach([&](T& item) { items.push_back(&item); });
    return items;
  }

 private:
  Entry* first_ = nullptr;
  Entry* last_ = nullptr;
  size_t size_ = 0;
};

}  // namespace fairlead
