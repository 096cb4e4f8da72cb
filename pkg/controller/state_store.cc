#include "pkg/controller/state_store.h"

#include <algorithm>
#include <format>
#include <random>
#include <ranges>
#include <utility>

#include "pkg/base/utf8.h"
#include "pkg/controller/state_format.h"
#include "pkg/http/sha256.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"
#include "pkg/kube/formats.h"

namespace fairlead::controller {
namespace {

using Kind = kube::ApiError::Kind;

// New keys and fields may be added under the same version.
constexpr std::string_view kStateVersion = "1";
constexpr size_t kPageBytes = 900'000;  // A ConfigMap holds 1 MiB.

std::string TextOf(const kube::ConfigMap::Data& data, std::string_view key) {
  return std::string(http::Find(data, key));
}

std::vector<std::string> ReadNames(json::Value names) {
  std::vector<std::string> read;
  for (const json::Value name : names.Items()) read.push_back(name.Required().Text());
  return read;
}

}  // namespace

StateStore::StateStore(kube::Client& client, const ObjectName& name)
    : config_maps_(client, name.ns), name_(name.name) {}

Result<std::optional<UsageState>> StateStore::Read() {
  has_read_ = false;
  writer_ = std::format("{:08x}{:08x}", std::random_device{}(), std::random_device{}());
  const auto head = config_maps_.Get(name_);
  if (!head) return Fail("{}", head.error().message);
  std::optional<UsageState> state;
  if (*head && !(*head)->data.empty()) {
    Result<UsageState> decoded = Decode((*head)->data);
    if (!decoded) return Fail("ConfigMap {}: {}", name_, decoded.error().message);
    state = std::move(*decoded);
  } else {
    months_.clear();
    SetNamedPages({});
  }
  version_ = *head ? (*head)->version : "";
  has_read_ = true;
  return state;
}

Result<UsageState> StateStore::Decode(const kube::ConfigMap::Data& head) {
  if (const std::string version = TextOf(head, "version"); version != kStateVersion) {
    if (version.empty()) return Fail("it has no key \"version\", so it is not Fairlead's state");
    return Fail("its format is version {:.20}, and this release reads version {}", version,
                kStateVersion);
  }
  const Result<TimePoint> time = kube::ParseTime(TextOf(head, "time"));
  if (!time) return Fail("time: {}", time.error().message);
  const Result<json::Document> index = json::Document::Parse(TextOf(head, "pages"), "pages");
  if (!index) return std::unexpected(index.error());
  const PageNames present = ReadNames(index->root()["present"].Required());
  std::map<std::string, Month> months;
  for (const json::Value names : index->root()["months"].Required().Members()) {
    months[std::string(names.Key())].pages = ReadNames(names);
  }
  if (Result<> valid = index->root().Check(); !valid) return std::unexpected(valid.error());

  Result<UsageState> state = ReadPages(TextOf(head, "usage"), present);
  if (!state) return state;
  state->time = *time;
  std::set<std::string> pages(present.begin(), present.end());
  for (auto& [name, month] : months) {
    Month& known = months_[name];
    if (known.pages != month.pages) {
      Result<UsageState> read = ReadPages("", month.pages);
      if (!read) return Fail("month {:.20}: {}", name, read.error().message);
      known = {month.pages, std::move(read->days)};
    }
    month = known;
    state->days.insert(month.days.begin(), month.days.end());
    pages.insert(month.pages.begin(), month.pages.end());
  }
  months_ = std::move(months);
  // Whoever stopped using a page has deleted it. What is left was made here in vain.
  std::erase_if(pages_, [](const auto& page) { return page.second.is_named; });
  SetNamedPages(pages);
  return state;
}

Result<UsageState> StateStore::ReadPages(std::string start, const PageNames& names) const {
  for (const std::string& name : names) {
    const auto page = config_maps_.Get(name);
    if (!page) return Fail("{}", page.error().message);
    if (!*page) return Fail("ConfigMap {:.253}, which it refers to, is missing", name);
    const std::string text = TextOf((*page)->data, "usage");
    if (NameOfPage(text) != name)
      return Fail("ConfigMap {}, which it refers to, has been changed", name);
    start += text;
  }
  return DecodeUsage(std::move(start));
}

Result<StateStore::Written> StateStore::Write(const UsageState& state) {
  if (!has_read_) return Written::kOvertaken;
  CheckNextPage();
  for (Page& page : std::views::values(pages_)) page.is_pending = false;
  const Result<Written> written = WriteAll(state);
  if (written == Written::kOvertaken) return written;
  if (!written) {
    // This write, or an earlier one that seemed to fail, may have landed.
    const auto head = config_maps_.Get(name_);
    if (!head) return written;
    if (*head) {
      const std::string named = TextOf((*head)->data, "pages");
      for (auto& [name, page] : pages_) page.is_named = named.contains(name);
    }
  }
  DeleteUnusedPages();
  return written;
}

// A page that someone has deleted or changed can be written again only while its days are in
// memory.
void StateStore::CheckNextPage() {
  const auto is_named = [](const auto& page) { return page.second.is_named; };
  auto next = std::ranges::find_if(pages_.upper_bound(last_checked_), pages_.end(), is_named);
  if (next == pages_.end()) next = std::ranges::find_if(pages_, is_named);
  if (next == pages_.end()) return;
  last_checked_ = next->first;
  const auto page = config_maps_.Get(last_checked_);
  if (!page || (*page && NameOfPage(TextOf((*page)->data, "usage")) == last_checked_)) return;
  if (!config_maps_.Delete(last_checked_)) return;
  std::erase_if(months_, [&](const auto& month) {
    return std::ranges::contains(month.second.pages, last_checked_);
  });
}

Result<StateStore::Written> StateStore::WriteAll(const UsageState& state) {
  const auto today = state.days.lower_bound(DayOf(state.time));
  Result<std::map<std::string, Month>> months = WriteMonths({state.days.begin(), today});
  if (!months) return std::unexpected(months.error());
  const std::string usage =
      EncodeUsage({.days = {today, state.days.end()}, .recent = state.recent});
  const std::string_view start = Truncate(usage, kPageBytes);
  const Result<PageNames> present = WritePages(std::string_view(usage).substr(start.size()));
  if (!present) return std::unexpected(present.error());

  std::set<std::string> pages(present->begin(), present->end());
  json::Object of_months;
  for (const auto& [name, month] : *months) {
    of_months.Add(name, json::Array::Of(month.pages));
    pages.insert(month.pages.begin(), month.pages.end());
  }
  const Result<Written> written = WriteHead(
      {{"version", std::string(kStateVersion)},
       {"time", kube::FormatMicroTime(state.time)},
       {"writer", writer_},
       {"pages",
        json::Object{{"present", json::Array::Of(*present)}, {"months", of_months}}.ToString()},
       {"usage", std::string(start)}});
  if (!written || *written != Written::kYes) return written;
  months_ = std::move(*months);
  SetNamedPages(pages);
  return written;
}

Result<std::map<std::string, StateStore::Month>> StateStore::WriteMonths(const UsageDays& past) {
  std::map<std::string, Month> months;
  for (const auto& day : past) months[std::format("{:%Y-%m}", day.first)].days.insert(day);
  for (auto& [name, month] : months) {
    if (const auto known = months_.find(name);
        known != months_.end() && known->second.days == month.days) {
      month.pages = known->second.pages;
      continue;
    }
    Result<PageNames> pages = WritePages(EncodeUsage({.days = month.days}));
    if (!pages) return std::unexpected(pages.error());
    month.pages = std::move(*pages);
  }
  return months;
}

Result<StateStore::PageNames> StateStore::WritePages(std::string_view text) {
  PageNames names;
  while (!text.empty()) {
    const std::string_view page = Truncate(text, kPageBytes);
    text.remove_prefix(page.size());
    pages_[names.emplace_back(NameOfPage(page))].is_pending = true;
    const auto made = config_maps_.Create(names.back(), {{"usage", std::string(page)}});
    if (!made && made.error().kind != Kind::kConflict) return Fail("{}", made.error().message);
  }
  return names;
}

Result<StateStore::Written> StateStore::WriteHead(const kube::ConfigMap::Data& data) {
  const auto write = [&] {
    return version_.empty() ? config_maps_.Create(name_, data)
                            : config_maps_.Update(name_, {data, version_});
  };
  kube::ApiResult<std::string> version = write();
  if (!version && version.error().kind == Kind::kConflict) {
    const auto head = config_maps_.Get(name_);
    if (!head) return Fail("{}", head.error().message);
    // A label that someone has added changes its version too.
    if (*head && TextOf((*head)->data, "writer") != writer_) {
      has_read_ = false;
      return Written::kOvertaken;
    }
    version_ = *head ? (*head)->version : "";
    version = write();
  }
  if (version) {
    version_ = std::move(*version);
    return Written::kYes;
  }
  if (version.error().kind == Kind::kGone) {  // The others may have been deleted with it.
    version_.clear();
    months_.clear();
  }
  return Fail("{}", version.error().message);
}

// After a read or a write of the head that has succeeded.
void StateStore::SetNamedPages(const std::set<std::string>& names) {
  for (Page& page : std::views::values(pages_)) page = {};
  for (const std::string& name : names) pages_[name].is_named = true;
}

void StateStore::DeleteUnusedPages() {
  std::erase_if(pages_, [&](const auto& entry) {
    const auto& [name, page] = entry;
    return !page.is_named && !page.is_pending && config_maps_.Delete(name).has_value();
  });
}

std::string StateStore::NameOfPage(std::string_view text) const {
  return std::format("{}-{:.16}", name_, http::Sha256(text));
}

}  // namespace fairlead::controller
