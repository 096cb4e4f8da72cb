#include "pkg/api/list_order.h"

#include <format>
#include <limits>

#include "pkg/base/number.h"
#include "pkg/base/text.h"

namespace fairlead::api {

ListOrder::ListOrder(Parameters& parameters, std::string_view list,
                     std::span<const std::string_view> keys)
    : list_(std::format("sorted-{}", list)),
      key_(parameters.Text("sort")),
      reverse_(parameters.Flag("reverse")),
      is_usual_(!reverse_ && (key_.empty() || key_ == keys.front())) {
  if (key_.empty()) key_ = keys.front();
  if (!std::ranges::contains(keys, key_) && !key_.contains('/')) {
    parameters.Reject("sort",
                      std::format("\"{}\" is not {} or a device such as nvidia.com/gpu", key_,
                                  Join(std::vector<std::string>(keys.begin(), keys.end()), ", ")));
  }
}

void ListOrder::Continue(Parameters& parameters) {
  const auto last = parameters.Continue(list_, 4);
  if (!last) return;
  const std::optional<int64_t> rank = ParseNumber<int64_t>(last->at(1));
  if (!rank || last->front() != Spelling())
    parameters.Reject("continue", "it is not a token of this order");
  after_ = {.rank = rank.value_or(0), .text = last->at(2), .id = last->at(3)};
}

int64_t ListOrder::RankOf(std::optional<int64_t> figure) const {
  if (!figure) return std::numeric_limits<int64_t>::max();
  return reverse_ ? *figure : -*figure;
}

std::string ListOrder::Token(const Place& last) const {
  return ContinueToken(list_, {Spelling(), std::to_string(last.rank), last.text, last.id});
}

bool ListOrder::IsBefore(const Place& a, const Place& b) const {
  if (a.rank != b.rank) return a.rank < b.rank;
  if (a.text != b.text) return reverse_ ? a.text > b.text : a.text < b.text;
  return a.id < b.id;
}

}  // namespace fairlead::api
