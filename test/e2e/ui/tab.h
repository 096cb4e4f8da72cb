#pragma once

// What the tests of the web page share.

#include <iostream>
#include <optional>
#include <string>
#include <string_view>

#include <gmock/gmock.h>

#include "test/e2e/ui/browser.h"
#include "test/harness/rig/fairlead.h"
#include "test/harness/rig/manifests.h"
#include "test/harness/support/fake_api_server.h"
#include "test/harness/support/json_text.h"

namespace fairlead::rig {

inline constexpr const char* kQueueNames = "table.queues tbody a";
inline constexpr const char* kFocus = "document.activeElement.innerText";

// Starts before the tests' workspaces, so it holds none open, and ends before any static does.
struct SharedBrowser : testing::Environment {
  void SetUp() override {
    static const Workspace kFiles;  // It must outlast the control plane, which starts later.
    browser.emplace(kFiles);
  }
  void TearDown() override { browser.reset(); }

  static inline std::optional<Browser> browser;
};
inline const auto* const kSharedBrowser = testing::AddGlobalTestEnvironment(new SharedBrowser);

// The one browser, for the length of a test. An error in its console fails the test.
class Tab {
 public:
  Tab() { (*this)->Emulate(1280, 720, "light"); }
  ~Tab() {
    if (testing::Test::HasFailure()) {
      std::cout << (*this)->Evaluate("`${location}\n${document.body.innerText}\n`");
    }
    (*this)->Open("about:blank");
    EXPECT_THAT((*this)->TakeErrors(), testing::IsEmpty());
  }
  Tab(const Tab&) = delete;
  Tab& operator=(const Tab&) = delete;

  Browser* operator->() const { return &SharedBrowser::browser.value(); }
};

// Also checks that dark is dark, and that a phone need not scroll sideways.
inline void Photograph(const Tab& tab, const std::string& name) {
  const auto brightness = [&] {
    return std::stoi(tab->Evaluate("getComputedStyle(document.body).backgroundColor.slice(4)"));
  };
  tab->Emulate(390, 844, "light");
  EXPECT_EQ(tab->Evaluate("document.documentElement.scrollWidth <= innerWidth"), "true") << name;
  tab->Screenshot(name + "-narrow");
  tab->Emulate(1280, 800, "dark");
  EXPECT_LT(brightness(), 64);
  tab->Screenshot(name + "-dark");
  tab->Emulate(1280, 800, "light");
  EXPECT_GT(brightness(), 192);
  tab->Screenshot(name);
}

// For sizes and names that a real API server would be slow with, or would refuse.
class PageOnAFake : public testing::Test {
 protected:
  void Serve(std::string_view config) {
    fairlead_.Serve({"--kubeconfig", files_.Write("kubeconfig", api_.Kubeconfig()), "--config",
                     files_.Write("config.yaml", config)});
  }

  void Put(const Node& node) { api_.Put(test::Kind::kNode, node.ToJson().ToString()); }

  void Put(const Pod& pod) {
    const json::Object identity{{"uid", pod.name()},
                                {"namespace", pod.ns()},
                                {"creationTimestamp", "2026-01-01T00:00:00Z"}};
    api_.Put(test::Kind::kPod, test::Merged(pod.ToJson().ToString(),
                                            json::Object{{"metadata", identity}}.ToString()));
  }

  Workspace files_;
  test::FakeApiServer api_;
  Fairlead fairlead_{files_};
  Tab tab_;
};

}  // namespace fairlead::rig
