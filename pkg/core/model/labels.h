#pragma once

// Pods' labels. Every pod keeps them, for other pods' selectors, so each is stored only once.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/resource/selector.h"

namespace fairlead {

class LabelTable;
struct LabelKey;

// No real label has this key. It gives a pod's namespace, which is then indexed like any label.
inline constexpr std::string_view kNamespaceKey;

struct Label {
  LabelKey* key = nullptr;
  std::string value;
  uint32_t id = 0;  // Lists hold this, which is half the size of a pointer.
  mutable int32_t uses = 0;
};

struct LabelKey {
  struct ByValue {
    using is_transparent = void;
    static std::string_view Of(std::string_view value) { return value; }
    static std::string_view Of(const Label& label) { return label.value; }
    size_t operator()(const auto& label) const noexcept { return StringHash{}(Of(label)); }
    bool operator()(const auto& a, const auto& b) const { return Of(a) == Of(b); }
  };

  LabelTable* table = nullptr;
  std::string name;
  std::unordered_set<Label, ByValue, ByValue> values;
  bool indexed = false;  // By LabelIndex.
};

// Keeps its labels alive in their table.
class LabelList {
 public:
  struct Iterator {
    using value_type = const Label*;
    using difference_type = std::ptrdiff_t;

    const LabelTable* table = nullptr;
    std::vector<uint32_t>::const_iterator id;

    const Label* operator*() const;
    Iterator& operator++() {
      ++id;
      return *this;
    }
    Iterator operator++(int) { return {table, id++}; }
    friend bool operator==(Iterator a, Iterator b) { return a.id == b.id; }
  };

  LabelList() = default;
  ~LabelList();
  LabelList(LabelList&& other) noexcept = default;
  LabelList& operator=(LabelList&& other) noexcept {
    std::swap(table_, other.table_);
    ids_.swap(other.ids_);
    return *this;
  }

  [[nodiscard]] Iterator begin() const { return {table_, ids_.begin()}; }
  [[nodiscard]] Iterator end() const { return {table_, ids_.end()}; }
  [[nodiscard]] bool empty() const { return ids_.empty(); }
  void Add(const Label& label);

  [[nodiscard]] const std::string* Find(std::string_view key) const;  // Null if it is absent.
  [[nodiscard]] bool Matches(const Selector& selector) const;
  // Whether LabelTable::Intern would give this list.
  [[nodiscard]] bool Equals(std::string_view ns, const Labels& labels) const;

 private:
  friend class LabelTable;
  LabelTable* table_ = nullptr;
  std::vector<uint32_t> ids_;
};

// It must outlive its lists.
class LabelTable {
 public:
  [[nodiscard]] LabelList Intern(std::string_view ns, const Labels& labels);
  void Add(std::string_view key, std::string_view value, LabelList& list);

 private:
  friend class LabelList;
  [[nodiscard]] const Label& Insert(LabelKey& key, std::string_view value);
  void Release(const Label& label);

  StringMap<LabelKey> keys_;
  std::vector<const Label*> by_id_;
  std::vector<uint32_t> free_ids_;
};

inline const Label* LabelList::Iterator::operator*() const { return table->by_id_[*id]; }

}  // namespace fairlead
