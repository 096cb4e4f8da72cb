#include "pkg/sim/input/tenants.h"

#include <algorithm>
#include <cctype>
#include <format>

#include "pkg/base/text.h"
#include "pkg/config/diagnostics.h"
#include "pkg/config/values.h"

namespace fairlead::sim {
namespace {

using config::Quote;

constexpr size_t kLongestNamespace = 248;  // With "root.", the longest path of a queue.

bool IsBarredFromQueueNames(unsigned char letter) {
  return letter < 0x80 && std::isalnum(letter) == 0 && letter != '_' && letter != '@';
}

}  // namespace

std::string Namespaces::Of(const std::string& user, Sheet& sheet, std::string_view column) {
  std::string ns = user;
  std::ranges::replace_if(ns, IsBarredFromQueueNames, '-');
  if (ns.size() > kLongestNamespace) {
    sheet.Reject(column, std::format("it is longer than {} bytes", kLongestNamespace));
  }
  if (const std::string& owner = users_.try_emplace(ns, user).first->second; owner != user) {
    sheet.Reject(column, std::format("{} and {} would share the namespace {}; rename one",
                                     Quote(owner), Quote(user), ns));
  }
  return ns;
}

void Namespaces::AddNote(Assumptions& assumptions) const {
  const auto is_changed = [](const auto& entry) { return entry.first != entry.second; };
  const auto first = std::ranges::find_if(users_, is_changed);
  if (first == users_.end()) return;
  assumptions.push_back(std::format(
      "Names that no namespace could have ({}) get dashes for their blanks and punctuation: {} is "
      "in namespace {}.",
      std::ranges::count_if(users_, is_changed), Quote(first->second), first->first));
}

std::string ReadQueue(Sheet& sheet, std::string_view column) {
  const std::optional<std::string> path = sheet.Name(column);
  if (!path) return "";
  for (const std::string_view name : Split(*path, '.')) {
    const Result<std::string> checked = config::ParseQueueName(name);
    if (checked) continue;
    sheet.Reject(column, name.empty() ? std::format("{} has a stray dot", Quote(*path))
                                      : checked.error().message);
  }
  return *path;
}

void ReadUserGroups(Sheet& sheet, std::string_view column, const std::string& ns,
                    Workload& workload) {
  const std::vector<std::string> groups = sheet.Names(column);
  if (groups.empty()) return;
  workload.has_tenants = true;
  std::vector<std::string>& known = workload.namespaces[ns].groups;
  if (!known.empty() && known != groups) {
    sheet.Reject(column,
                 std::format("an earlier row gives namespace {} the groups {}; write the same "
                             "in each of a user's rows, or in only one",
                             ns, Quote(Join(known, ", "))));
  }
  known = groups;
}

}  // namespace fairlead::sim
