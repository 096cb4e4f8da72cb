#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pkg/controller/object_name.h"
#include "pkg/core/usage.h"
#include "pkg/kube/config_maps.h"

namespace fairlead::controller {

// Usage in ConfigMaps. The head, which has the given name, holds the format's version, today's
// usage and the names of the others, its pages. Those never change, and are named by their
// checksum, so one write of the head takes the whole state from one consistent form to the next.
// For one thread.
class StateStore {
 public:
  StateStore(kube::Client& client, const ObjectName& name);

  // None if nothing is stored yet. It fetches only the months that have changed.
  [[nodiscard]] Result<std::optional<UsageState>> Read();

  enum class Written : uint8_t { kYes, kOvertaken };  // By another writer: Read must follow.
  // Only after a Read that has succeeded.
  [[nodiscard]] Result<Written> Write(const UsageState& state);

 private:
  using PageNames = std::vector<std::string>;
  struct Month {
    PageNames pages;
    UsageDays days;
  };
  // The reasons to keep a page. One with neither is deleted after a write.
  struct Page {
    bool is_named = false;    // By the head, as far as we know.
    bool is_pending = false;  // Made by the last write, which seemed to fail and may yet land.
  };

  [[nodiscard]] Result<UsageState> Decode(const kube::ConfigMap::Data& head);
  [[nodiscard]] Result<UsageState> ReadPages(std::string start, const PageNames& names) const;
  [[nodiscard]] Result<Written> WriteAll(const UsageState& state);
  void CheckNextPage();
  [[nodiscard]] Result<PageNames> WritePages(std::string_view text);
  [[nodiscard]] Result<std::map<std::string, Month>> WriteMonths(const UsageDays& past);
  [[nodiscard]] Result<Written> WriteHead(const kube::ConfigMap::Data& data);
  void SetNamedPages(const std::set<std::string>& names);
  void DeleteUnusedPages();
  [[nodiscard]] std::string NameOfPage(std::string_view text) const;

  kube::ConfigMaps config_maps_;
  std::string name_;
  std::string writer_;  // Tells our own write from another's, when its reply was lost.
  bool has_read_ = false;
  std::string version_;                  // Of the head. Empty if there is none.
  std::map<std::string, Month> months_;  // As stored, by "2026-01".
  std::map<std::string, Page> pages_;    // That are stored, or may be.
  std::string last_checked_;             // Each write checks one page, in turn.
};

}  // namespace fairlead::controller
