#include "pkg/controller/state_format.h"

#include <cmath>
#include <format>
#include <map>
#include <utility>
#include <vector>

#include "pkg/json/reader.h"
#include "pkg/json/writer.h"
#include "pkg/kube/formats.h"

namespace fairlead::controller {
namespace {

json::Encoded Rounded(double number) { return json::Encoded::Raw(std::format("{:.10g}", number)); }

json::Array With(json::Array row, const Quantities& quantities) {
  row.Add(Rounded(quantities.vcores)).Add(Rounded(quantities.memory)).Add(Rounded(quantities.pods));
  if (quantities.others.empty()) return row;
  json::Object others;
  for (const auto& [resource, number] : quantities.others) others.Add(resource, Rounded(number));
  return row.Add(others);
}

// Takes the items of an array one by one. One that is missing is the document's error.
class RowReader {
 public:
  explicit RowReader(json::Value row)
      : row_(row), next_(row.Items().begin()), end_(row.Items().end()) {}

  json::Value Next() {
    if (next_ != end_) return *next_++;
    row_.Reject("it has too few items");
    return row_;
  }

  Quantities Rest() {
    Quantities quantities{Amount(Next()), Amount(Next()), Amount(Next())};
    if (next_ == end_) return quantities;
    for (const json::Value other : Next().Members()) quantities.At(other.Key()) = Amount(other);
    return quantities;
  }

 private:
  static double Amount(json::Value value) {
    constexpr double kLargest = 1e30;  // Any sum of such numbers is finite.
    const double number = value.Number(-1);
    if (std::isnan(number) || number < 0 || number > kLargest)
      value.Reject("expected a number of 0 or more");
    return number;
  }

  json::Value row_;
  json::Children::Iterator next_;
  json::Children::Iterator end_;
};

std::vector<UsageRow> ReadRows(json::Value day,
                               const std::vector<std::shared_ptr<const UsageKey>>& keys) {
  std::vector<UsageRow> rows;
  rows.reserve(day.Items().size());
  for (const json::Value item : day.Items()) {
    RowReader row(item);
    const int64_t position = row.Next().Int(-1);
    if (position < 0 || position >= std::ssize(keys)) {
      item.Reject("it names no key");
      break;
    }
    rows.push_back({keys[position], row.Rest()});
  }
  return rows;
}

}  // namespace

std::string EncodeUsage(const UsageState& state) {
  std::map<UsageKey, size_t> positions;
  json::Array keys;
  json::Object days;
  for (const auto& [day, rows] : state.days) {
    days.Add(kube::FormatDay(day), json::Array::Of(*rows, [&](const UsageRow& row) {
               const UsageKey& key = *row.key;
               const auto [known, is_new] = positions.try_emplace(key, positions.size());
               if (is_new) keys.Add(json::Array{key.queue, key.user, key.ns, key.pool});
               return With({known->second}, row.seconds);
             }));
  }
  const auto recent = [](const RecentUse& use) { return With({use.queue, use.pool}, use.mean); };
  return json::Object{
      {"keys", keys}, {"days", days}, {"recent", json::Array::Of(state.recent, recent)}}
      .ToString();
}

Result<UsageState> DecodeUsage(std::string text) {
  const Result<json::Document> document = json::Document::Parse(std::move(text), "usage");
  if (!document) return std::unexpected(document.error());
  const json::Value stored = document->root();
  std::vector<std::shared_ptr<const UsageKey>> keys;
  for (const json::Value item : stored["keys"].Required().Items()) {
    RowReader row(item);
    keys.push_back(std::make_shared<const UsageKey>(
        UsageKey{row.Next().Text(), row.Next().Text(), row.Next().Text(), row.Next().Text()}));
  }
  UsageState state;
  for (const json::Value rows : stored["days"].Required().Members()) {
    const Result<Day> day = kube::ParseDay(rows.Key());
    if (!day) rows.Reject(day.error().message);
    state.days[day.value_or(Day{})] =
        std::make_shared<const std::vector<UsageRow>>(ReadRows(rows, keys));
  }
  for (const json::Value item : stored["recent"].Items()) {
    RowReader row(item);
    state.recent.push_back({row.Next().Text(), row.Next().Text(), row.Rest()});
  }
  return stored.Checked(std::move(state));
}

}  // namespace fairlead::controller
