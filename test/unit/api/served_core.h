#pragma once

#include <chrono>
#include <format>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/api/api.h"
#include "pkg/config/config.h"
#include "pkg/kube/watched_kinds.h"
#include "test/harness/service/service.h"
#include "test/harness/support/json_text.h"

namespace fairlead::api {

// The API before a core that changes only when the test says so.
class ServedCore : public testing::Test {
 protected:
  // In byte order root.data-lake would come before root.data.adhoc.
  static constexpr std::string_view kConfig = R"(
queues:
  - {name: data, max: {vcores: 4}, queues: [{name: adhoc}, {name: etl}]}
  - {name: data-lake}
  - {name: ml, queues: [{name: adhoc}, {name: train}]})";

  explicit ServedCore(std::string_view config = kConfig)
      : scheduler_(config::LoadText(config, {.file = "test.yaml"}).config.value().settings) {
    AddRoutes(
        server_, scheduler_, [] { return controller::Status{.config_error = "line 3"}; },
        std::make_shared<Reader>(
            scheduler_,
            [this](std::string_view, std::string_view name) -> Result<std::optional<PodInfo>> {
              if (name == "unanswered") return Fail("get_pod: no reply");
              return name == unseen_.ref.name ? std::optional(unseen_) : std::nullopt;
            }));
    server_.Start().value();
  }

  // dev/job/etl runs etl-0 and etl-1, which fill root.data, so etl-2 waits. dev/lost has no queue.
  void Fill() {
    scheduler_.ActivateAfterNextLists();
    for (const kube::WatchedKind& kind : kube::WatchedKinds()) {
      scheduler_.BeginList(kind.id);
      scheduler_.EndList(kind.id);
    }
    AddNode("n1", {{"pool", "cpu"}});
    AddNode("n2", {{"pool", "gpu"}, {"spot", ""}});
    AddPod("dev", "etl-0", "job/etl", "root.data.etl", "n1");
    AddPod("dev", "etl-1", "job/etl", "root.data.etl", "n1");
    AddPod("dev", "etl-2", "job/etl", "root.data.etl");
    AddPod("dev", "lost", "pod/lost", "nowhere");
    AddPod("lab", "fit-0", "fit", "root.ml.train", "n2");
  }

  void AddNode(const std::string& name, const Labels& labels = {}) {
    scheduler_.Change([&](Scheduler& core, TimePoint now) {
      core.UpsertNode({.name = name,
                       .labels = labels,
                       .allocatable = {.cpu = 8'000, .memory = 65'536 * kMebibyte, .pods = 110}},
                      now);
    });
  }

  // Of 2 CPUs and 1Gi.
  void AddPod(const std::string& ns, const std::string& name, const std::string& app,
              const std::string& queue, const std::string& node = "", const Labels& labels = {}) {
    scheduler_.Change([&](Scheduler& core, TimePoint now) {
      PodInfo pod{.ref = {.uid = "uid-" + name, .ns = ns, .name = name},
                  .scheduler_name = "fairlead",
                  .created = now,
                  .request = {.cpu = 2'000, .memory = 1'024 * kMebibyte, .pods = 1},
                  .application = app,
                  .spec = {.queue = queue},
                  .labels = labels,
                  .node = node};
      core.UpsertNamespace({.name = ns}, now);
      if (!node.empty()) {
        pod.charge = {.queue = queue, .application = app, .user = ns, .application_start = now};
      }
      core.UpsertPod(pod, now);
      return core.Advance(now);
    });
  }

  // On each of the two days before yesterday, ann had 2 vcore-hours in etl, and bob 1 in train.
  void AddPastUsage() {
    const auto row = [](UsageKey key, double vcore_seconds) {
      return UsageRow{std::make_shared<const UsageKey>(std::move(key)), {.vcores = vcore_seconds}};
    };
    const auto rows = std::make_shared<const std::vector<UsageRow>>(std::vector{
        row({"root.data.etl", "ann", "dev"}, 7'200), row({"root.ml.train", "bob", "lab"}, 3'600)});
    scheduler_.Change([&](Scheduler& core, TimePoint now) {
      const Day today = DayOf(now);
      core.RestoreUsage(
          {.time = now,
           .days = {{today - std::chrono::days(3), rows}, {today - std::chrono::days(2), rows}}},
          now);
    });
  }

  [[nodiscard]] http::Reply Get(const std::string& target) const {
    return test::Send(server_.address(), {.target = target});
  }

  // `target` is below /api/v1/.
  [[nodiscard]] json::Document Ask(const std::string& target) const {
    const http::Reply reply = Get("/api/v1/" + target);
    EXPECT_EQ(reply.status, 200) << target << ": " << reply.body;
    return test::Parsed(reply.body);
  }

  [[nodiscard]] http::Url url() const { return {.address = server_.address()}; }

  // The API server has it, and the core does not.
  const PodInfo unseen_{.ref = {.uid = "uid-new", .ns = "dev", .name = "brand-new"},
                        .scheduler_name = "fairlead"};
  controller::SharedScheduler scheduler_;
  http::Server server_{{}};
};

}  // namespace fairlead::api
