#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace fairlead::kube {

using SteadyClock = std::chrono::steady_clock;
using Instant = SteadyClock::time_point;

// False if it was stopped first.
inline bool SleepUntil(Instant end, const std::stop_token& stop) {
  if (end > SteadyClock::now()) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, stop, end, [] { return false; });
  }
  return !stop.stop_requested();
}

// Is stopped as soon as either of two tokens is.
class EitherStop {
 public:
  EitherStop(const std::stop_token& first, const std::stop_token& second)
      : first_(first, Relay{&source_}), second_(second, Relay{&source_}) {}

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  struct Relay {
    std::stop_source* source;
    void operator()() const { source->request_stop(); }
  };

  std::stop_source source_;
  std::stop_callback<Relay> first_;
  std::stop_callback<Relay> second_;
};

}  // namespace fairlead::kube
