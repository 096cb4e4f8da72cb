#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pkg/json/writer.h"
#include "test/harness/rig/process.h"
#include "test/harness/rig/workspace.h"

namespace fairlead::rig {

// WebDriver's codes for keys that type nothing.
namespace key {
inline constexpr const char* kEnter = "\uE007";
inline constexpr const char* kEscape = "\uE00C";
inline constexpr const char* kLeft = "\uE012";
inline constexpr const char* kRight = "\uE014";
inline constexpr const char* kDown = "\uE015";
}  // namespace key

// Headless Chromium, through chromedriver. Selectors are CSS. Like the rig, it throws.
class Browser {
 public:
  explicit Browser(const Workspace& files);
  ~Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;

  void Open(const std::string& url);
  void Reload() { Call("/refresh", {}); }
  void Back() { Call("/back", {}); }
  void Emulate(int width, int height, std::string_view color_scheme);

  // Each waits for its element.
  void Click(const std::string& selector) { ClickFound("css selector", selector); }
  void Follow(const std::string& link_text) { ClickFound("link text", link_text); }

  void Press(const char* key);
  void Type(std::string_view ascii);

  // The value of a JavaScript expression in the page: a string as it is, and others as JSON.
  std::string Evaluate(std::string_view expression);
  // What each match shows, with every run of white space as one blank.
  std::vector<std::string> Texts(std::string_view selector);
  void AwaitText(std::string_view selector, std::string_view text);  // In any match.
  void AwaitTexts(std::string_view selector, const std::vector<std::string>& texts);

  // Exceptions and violations of the security policy, since the last call.
  std::vector<std::string> TakeErrors();

  void Screenshot(std::string_view name);  // To screenshots/NAME.png in the build folder.

 private:
  std::string Call(std::string_view path, const json::Object& body, std::string method = "POST");
  void ClickFound(std::string_view strategy, const std::string& value);

  const Workspace& files_;
  http::Address address_ = FreeAddress();
  Process driver_;
  std::string session_ = "/session";
};

}  // namespace fairlead::rig
