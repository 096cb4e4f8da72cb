#pragma once

#include <utility>
#include <vector>

#include "pkg/core/decisions.h"
#include "pkg/core/model/pod.h"

namespace fairlead {

// Collects actions until the caller takes them. An inactive scheduler's outbox is closed.
class Outbox {
 public:
  [[nodiscard]] bool IsOpen() const { return open_; }

  void SetOpen(bool open) {
    open_ = open;
    if (!open) actions_.clear();
  }

  void Send(const Pod& pod, decltype(Action::what) what) { Send(pod.ref, std::move(what)); }
  void Send(const PodRef& about, decltype(Action::what) what) {
    if (open_) actions_.push_back({about, std::move(what)});
  }

  void Log(std::variant<ApplicationRecord, BudgetNotice> entry) {
    if (open_)
      actions_.push_back(
          {{}, action::Log{std::make_shared<const decltype(entry)>(std::move(entry))}});
  }
  [[nodiscard]] std::vector<Action> Take() { return std::exchange(actions_, {}); }

 private:
  bool open_ = false;
  std::vector<Action> actions_;
};

}  // namespace fairlead
