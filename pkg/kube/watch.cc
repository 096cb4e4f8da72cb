#include "pkg/kube/watch.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "pkg/http/status.h"
#include "pkg/json/reader.h"
#include "pkg/kube/event_reader.h"
#include "pkg/kube/feed.h"
#include "pkg/kube/transport/waiting.h"

namespace fairlead::kube {
namespace {

using std::chrono::seconds;

constexpr int64_t kSafePageSize = 16;  // Fits in a reply whatever the objects hold.
constexpr seconds kListTimeout{65};    // The server's own limit is 60 s.
constexpr seconds kShortestWatch{300};
constexpr seconds kTimeoutMargin{10};
constexpr seconds kHealthyStream{10};  // One that lasts this long was no failure to connect.
// Waking up for an event costs several times as much as reading it.
constexpr std::chrono::milliseconds kBatching{10};
constexpr seconds kProbeTime{1};

bool IsRefusal(const ApiError& error) {
  return error.status == http::kForbidden || error.status == http::kNotFound;
}

std::unexpected<ApiError> Failure(std::string_view operation, std::string_view cause) {
  return std::unexpected(ApiError{.message = std::format("{}: {}", operation, cause)});
}

}  // namespace

class Watch::Loop {
 public:
  Loop(Client& client, Feed feed, WatchOptions options)
      : client_(client),
        feed_(std::move(feed)),
        options_(options),
        list_operation_(std::format("list_{}", feed_.kind().resource)),
        watch_operation_(std::format("watch_{}", feed_.kind().resource)),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  [[nodiscard]] std::optional<Instant> LastContact() const {
    const Instant contact = last_contact_;
    return contact == Instant::min() ? std::nullopt : std::optional(contact);
  }

  void Relist() {
    std::unique_lock lock(mutex_);
    std::stop_source ended = std::exchange(round_, {});
    lock.unlock();
    ended.request_stop();
  }

 private:
  // Each round starts with a list, and lasts until Relist or the end.
  void Run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::unique_lock lock(mutex_);
      const EitherStop round(stop, round_.get_token());
      lock.unlock();
      RunRound(round.token());
    }
  }

  void RunRound(const std::stop_token& stop) {
    version_.clear();
    backoff_ = options_.first_backoff;
    while (!stop.stop_requested()) {
      const ApiResult<> step = Step(stop);
      if (step || stop.stop_requested()) continue;
      Report(step.error());
      SleepUntil(SteadyClock::now() + Jittered(backoff_), stop);
      backoff_ = std::min(backoff_ * 2, options_.max_backoff);
    }
  }

  ApiResult<> Step(const std::stop_token& stop) {
    if (!version_.empty() && !watch_refused_) return Follow(stop);
    if (version_.empty()) feed_.handlers().begin_list();
    ApiResult<> caught_up;
    if (watch_refused_) caught_up = Probe(stop);
    if (caught_up && version_.empty()) caught_up = List(stop);
    if (caught_up && std::exchange(refused_, false)) feed_.handlers().restored();
    return caught_up;
  }

  void Report(const ApiError& error) {
    if (!IsRefusal(error)) {
      feed_.handlers().warn(error.message);
      return;
    }
    refused_ = true;
    // The core stops trusting an optional kind, and only a complete list brings it back.
    if (feed_.kind().optional) version_.clear();
    feed_.handlers().refused(error);
  }

  // From one to two times `duration`, so that replicas do not act in step.
  template <class D>
  D Jittered(D duration) {
    return duration + D(std::uniform_int_distribution<int64_t>(0, duration.count())(random_));
  }

  [[nodiscard]] std::string Target(std::string_view query) const {
    const WatchedKind& kind = feed_.kind();
    std::string target = std::format("{}?{}", kind.Path(), query);
    if (!kind.field_selector.empty())
      target += "&fieldSelector=" + http::Escape(kind.field_selector);
    return target;
  }

  // Names no resourceVersion, which makes the list current.
  ApiResult<> List(const std::stop_token& stop) {
    Page page;
    do {
      std::string query = std::format("limit={}", page_size_);
      if (!page.next.empty()) query += "&continue=" + http::Escape(page.next);
      ApiResult<std::string> body = client_.Send({.operation = list_operation_,
                                                  .target = Target(query),
                                                  .timeout = kListTimeout,
                                                  .urgent = true,
                                                  .stop = stop});
      if (!body) {
        // A page of very large objects can be too big or too slow to read every time.
        const bool broke_off =
            body.error().kind == ApiError::Kind::kUnknown && body.error().status == 0;
        if (broke_off && page_size_ > kSafePageSize) page_size_ /= 4;
        return std::unexpected(std::move(body.error()));
      }
      Result<Page> read = ReadPage(std::move(*body));
      if (!read) return Failure(list_operation_, read.error().message);
      page = std::move(*read);
    } while (!page.next.empty());
    version_ = std::move(page.version);
    page_size_ = options_.page_size;
    feed_.handlers().end_list();
    return {};
  }

  struct Page {
    std::string version;
    std::string next;
  };

  Result<Page> ReadPage(std::string body) {
    const Result<json::Document> document =
        json::Document::Parse(std::move(body), std::format("{}List", feed_.kind().name));
    if (!document) return std::unexpected(document.error());
    const json::Value list = document->root();
    const json::Children items = list["items"].Items();
    Result<Page> page =
        list.Checked(Page{.version = list["metadata"]["resourceVersion"].Required().Text(),
                          .next = list["metadata"]["continue"].Text()});
    if (!page) return page;
    last_contact_ = SteadyClock::now();
    for (const json::Value item : items) feed_.Put(item);
    return page;
  }

  [[nodiscard]] ApiRequest WatchRequest(std::string_view version, seconds timeout,
                                        const std::stop_token& stop) const {
    return {.operation = watch_operation_,
            .target = Target(std::format(
                "watch=true&resourceVersion={}&allowWatchBookmarks=true&timeoutSeconds={}",
                http::Escape(version), timeout.count())),
            .timeout = timeout + kTimeoutMargin,
            .batching = kBatching,
            .urgent = true,
            .stop = stop};
  }

  // Whether a watch is allowed again. RBAC may allow the list alone, and a watch that has been
  // accepted can say nothing for a minute, so this opens a short one and reads nothing from it.
  ApiResult<> Probe(const std::stop_token& stop) {
    constexpr std::string_view kAnyVersion = "0";
    const ApiRequest request =
        WatchRequest(version_.empty() ? kAnyVersion : version_, kProbeTime, stop);
    ApiResult<> opened = client_.Stream(request, [](std::string_view) { return false; });
    if (!opened && !NeedsNewList(opened.error().status, opened.error().cause)) return opened;
    watch_refused_ = false;
    last_contact_ = SteadyClock::now();
    return {};
  }

  // Follows one stream to its end. Clears `version_` if it cannot be resumed.
  ApiResult<> Follow(const std::stop_token& stop) {
    const ApiRequest request = WatchRequest(version_, Jittered(kShortestWatch), stop);
    const Instant start = SteadyClock::now();
    EventReader events(feed_, version_, [this] { last_contact_ = SteadyClock::now(); });
    Result<> applied;
    ApiResult<> streamed = client_.Stream(request, [&](std::string_view data) {
      applied = events.Receive(data);
      return applied.has_value();
    });
    version_ = events.version();

    const bool healthy =
        last_contact_.load() > start || SteadyClock::now() - start > kHealthyStream;
    if (healthy) backoff_ = options_.first_backoff;
    if (!applied) return Failure(watch_operation_, applied.error().message);
    if (!streamed) {
      if (NeedsNewList(streamed.error().status, streamed.error().cause)) version_.clear();
      watch_refused_ = IsRefusal(streamed.error());
      return streamed;
    }
    if (!healthy) return Failure(watch_operation_, "the server ended the stream at once");
    return {};
  }

  Client& client_;
  Feed feed_;  // The thread's own.
  const WatchOptions options_;
  const std::string list_operation_;
  const std::string watch_operation_;

  std::atomic<Instant> last_contact_ = Instant::min();
  std::mutex mutex_;
  std::stop_source round_;  // Guarded by mutex_.

  // The thread's own.
  std::string version_;         // To resume from; empty when a list is due.
  bool refused_ = false;        // Until it is restored.
  bool watch_refused_ = false;  // Until a probe passes.
  int64_t page_size_ = options_.page_size;
  Duration backoff_{};
  std::minstd_rand random_{std::random_device{}()};

  std::jthread thread_;  // Last, so that it ends before the rest goes.
};

Watch::Watch(Client& client, const WatchedKind& kind, WatchHandlers handlers, WatchOptions options)
    : loop_(std::make_unique<Loop>(client, Feed(kind, std::move(handlers)), options)) {}

Watch::~Watch() = default;

std::optional<Instant> Watch::LastContact() const { return loop_->LastContact(); }
void Watch::Relist() { loop_->Relist(); }

}  // namespace fairlead::kube
