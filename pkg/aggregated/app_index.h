#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "pkg/api/reader.h"
#include "pkg/base/text.h"
#include "pkg/core/inspection.h"

namespace fairlead::aggregated {

// Finds an application by its name in Kubernetes, which is a hash. `kubectl describe` gets each
// item of a list by itself, so the names of a namespace are remembered for a while. The application
// itself is read anew each time, and so are the names unless they lead to it. Thread-safe.
class AppIndex {
 public:
  explicit AppIndex(api::Reader& reader) : reader_(reader) {}  // Which must outlive this.

  struct Found {
    std::optional<ApplicationView> app;
    std::string similar;  // Without an `app`: a name that holds the one asked for, if any does.
  };
  [[nodiscard]] Found Find(const std::string& ns, const std::string& name);

 private:
  using Clock = std::chrono::steady_clock;
  using Keys = std::map<std::string, ApplicationKey>;  // By the name in Kubernetes.
  struct Namespace {
    Keys keys;
    Clock::time_point read_at;
  };

  [[nodiscard]] std::optional<ApplicationKey> Recall(const std::string& ns,
                                                     const std::string& name);
  void Remember(const std::string& ns, Keys keys);
  [[nodiscard]] std::optional<ApplicationView> Read(const ApplicationKey& key);

  api::Reader& reader_;
  std::mutex mutex_;  // Guards namespaces_.
  StringMap<Namespace> namespaces_;
};

}  // namespace fairlead::aggregated
