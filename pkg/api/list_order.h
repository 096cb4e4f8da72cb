#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/api/parameters.h"
#include "pkg/core/inspection.h"

namespace fairlead::api {

// The order and the page that a request for a list asks for. Texts go from A to Z and figures from
// the largest down, unless reversed. Either way ties go by `id`, and what has no figure comes last.
class ListOrder {
 public:
  struct Place {
    int64_t rank = 0;
    std::string text;
    std::string id;
  };

  // Reads sort and reverse. The key is one of `keys`, by default the first, or a device.
  ListOrder(Parameters& parameters, std::string_view list, std::span<const std::string_view> keys);

  // Reads continue, for a token that Token gave. A list may have tokens of its own for its usual
  // order, in which a page can be read without the rest.
  void Continue(Parameters& parameters);

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] bool reverse() const { return reverse_; }
  [[nodiscard]] bool IsUsual() const { return is_usual_; }
  [[nodiscard]] const std::optional<Place>& after() const { return after_; }
  void StartAfter(Place place) { after_ = std::move(place); }

  [[nodiscard]] int64_t RankOf(std::optional<int64_t> figure) const;
  [[nodiscard]] std::string Token(const Place& last) const;

  // The page that is asked for, out of the whole list. Its `next` is a token.
  template <class Item>
  [[nodiscard]] Page<Item, std::string> PageOf(std::vector<Item> items, size_t limit,
                                               const auto& place_of) const {
    using Entry = std::pair<Place, Item*>;
    std::vector<Entry> rest;
    for (Item& item : items) {
      Place place = place_of(item);
      if (!after_ || IsBefore(*after_, place)) rest.emplace_back(std::move(place), &item);
    }
    std::ranges::sort(
        rest, [this](const Entry& a, const Entry& b) { return IsBefore(a.first, b.first); });
    Page<Item, std::string> page;
    if (rest.size() > limit) {
      rest.resize(limit);
      page.next = Token(rest.back().first);
    }
    for (Item* item : std::views::values(rest)) page.items.push_back(std::move(*item));
    return page;
  }

 private:
  [[nodiscard]] bool IsBefore(const Place& a, const Place& b) const;
  [[nodiscard]] std::string Spelling() const { return (reverse_ ? "-" : "") + key_; }

  std::string list_;
  std::string key_;
  bool reverse_;
  bool is_usual_;
  std::optional<Place> after_;
};

}  // namespace fairlead::api
