#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "pkg/controller/shared_scheduler.h"
#include "pkg/controller/state_store.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::controller {

// Keeps the core's usage and the stored one in step. The active replica reads it before its first
// grant and then writes it; a standby reads it now and then, to answer for it. Thread-safe.
//
// A write lands only on the version that was read, so unlike other writes, the last one of a term
// may safely come after the term's end.
class StateKeeper {
 public:
  StateKeeper(std::unique_ptr<kube::Client> client, const ObjectName& name,
              SharedScheduler& scheduler);
  ~StateKeeper() { Stop(); }
  StateKeeper(const StateKeeper&) = delete;
  StateKeeper& operator=(const StateKeeper&) = delete;

  // Call this after SharedScheduler::ActivateAfterNextLists.
  void SetLeading(bool leading);
  void Stop();  // Writes for a last time.

  [[nodiscard]] metrics::StateHealth Health();

 private:
  void Run(const std::stop_token& stop);
  // Each returns how long to rest.
  [[nodiscard]] Duration Load(uint64_t role_changes, bool leading);
  [[nodiscard]] Duration Save();

  std::unique_ptr<kube::Client> client_;
  SharedScheduler& scheduler_;

  // These are the thread's own.
  StateStore store_;
  bool has_read_ = false;
  bool may_save_ = false;
  int failed_reads_ = 0;

  std::condition_variable_any changed_;
  std::mutex mutex_;  // Guards the next four.
  bool leading_ = false;
  uint64_t role_changes_ = 0;  // Of leading_, so that a read can tell that it is stale.
  bool is_readable_ = true;
  TimePoint saved_at_;

  std::jthread thread_;
};

}  // namespace fairlead::controller
