#include "pkg/core/model/labels.h"

#include <algorithm>
#include <ranges>

namespace fairlead {

LabelList::~LabelList() {
  for (const Label* label : *this) table_->Release(*label);
}

void LabelList::Add(const Label& label) {
  ++label.uses;
  table_ = label.key->table;
  ids_.push_back(label.id);
}

const std::string* LabelList::Find(std::string_view key) const {
  const auto found =
      std::ranges::find_if(*this, [&](const Label* label) { return label->key->name == key; });
  return found == end() ? nullptr : &(*found)->value;
}

bool LabelList::Matches(const Selector& selector) const {
  return std::ranges::all_of(selector, [&](const Requirement& requirement) {
    return requirement.Accepts(Find(requirement.key));
  });
}

bool LabelList::Equals(std::string_view ns, const Labels& labels) const {
  return !empty() && (*begin())->value == ns &&
         std::ranges::equal(*this | std::views::drop(1), labels,
                            [](const Label* own, const auto& other) {
                              return own->key->name == other.first && own->value == other.second;
                            });
}

LabelList LabelTable::Intern(std::string_view ns, const Labels& labels) {
  LabelList list;
  list.ids_.reserve(labels.size() + 1);
  Add(kNamespaceKey, ns, list);
  for (const auto& [key, value] : labels) Add(key, value, list);
  return list;
}

void LabelTable::Add(std::string_view key, std::string_view value, LabelList& list) {
  auto entry = keys_.find(key);
  if (entry == keys_.end()) entry = keys_.emplace(key, LabelKey{this, std::string(key)}).first;
  LabelKey& known = entry->second;
  const auto label = known.values.find(value);
  list.Add(label != known.values.end() ? *label : Insert(known, value));
}

const Label& LabelTable::Insert(LabelKey& key, std::string_view value) {
  if (free_ids_.empty()) {
    free_ids_.push_back(static_cast<uint32_t>(by_id_.size()));
    by_id_.push_back(nullptr);
  }
  const Label& label = *key.values.emplace(&key, std::string(value), free_ids_.back()).first;
  free_ids_.pop_back();
  by_id_[label.id] = &label;
  return label;
}

void LabelTable::Release(const Label& label) {
  if (--label.uses > 0) return;
  free_ids_.push_back(label.id);
  LabelKey& key = *label.key;
  key.values.erase(key.values.find(label));
  if (key.values.empty()) keys_.erase(keys_.find(key.name));
}

}  // namespace fairlead
