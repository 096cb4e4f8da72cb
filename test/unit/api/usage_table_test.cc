// Usage and budgets, for a terminal and for a spreadsheet.

#include "pkg/api/usage_table.h"

#include <gmock/gmock.h>

#include "test/harness/support/json_text.h"

namespace fairlead::api {
namespace {

json::Document Reply(std::string_view rows) {
  return test::Parsed(std::format(
      R"({{"by":"user","since":"2026-01-01","until":"2026-01-08","complete":true,"rows":[{}]}})",
      rows));
}

TEST(UsageTable, IsInHours) {
  const json::Document reply = Reply(R"(
      {"key":"ann","resourceSeconds":{"vcores":5400,"memory":3865470566400,"pods":3600,"nvidia.com/gpu":7200}},
      {"key":"bo","resourceSeconds":{"vcores":36,"memory":0,"pods":36}})");
  EXPECT_EQ('\n' + UsageTable(reply.root()), R"(
USER     VCORE-HOURS  MEMORY GIB-HOURS  POD-HOURS  NVIDIA.COM/GPU HOURS
ann      1.5          1                 1          2
bo       0.01         0                 0.01       0
(total)  1.51         1                 1.01       2

From the start of 2026-01-01 to the end of 2026-01-08, in UTC.
)");
}

TEST(UsageCsv, KeepsNamesText) {
  std::string rows;
  for (const char* name : {"ann", "=1+2", "-2", "@x", "007", "TRUE", "sept-2", "mark2",
                           R"(a,\"b\")", R"(\t=1)", R"(a\n=1)"}) {
    rows += std::format(R"({}{{"key":"{}","resourceSeconds":{{"vcores":1.5,"a.com/x":2}}}})",
                        rows.empty() ? "" : ",", name);
  }
  EXPECT_EQ('\n' + UsageCsv(Reply(rows).root()), R"(
user,vcore_seconds,memory_byte_seconds,pod_seconds,"a.com/x_seconds"
"ann",1.5,0,0,2
"'=1+2",1.5,0,0,2
"'-2",1.5,0,0,2
"'@x",1.5,0,0,2
"'007",1.5,0,0,2
"'TRUE",1.5,0,0,2
"'sept-2",1.5,0,0,2
"mark2",1.5,0,0,2
"a,""b""",1.5,0,0,2
"'\u0009=1",1.5,0,0,2
"a\u000a=1",1.5,0,0,2
)");
}

TEST(BudgetLines, SayWhenItIsNearlySpent) {
  const json::Document queue = test::Parsed(R"({"path":"root.ml","budget":{"period":"month",
      "renews":"2026-02-01T00:00:00Z","hours":{"nvidia.com/gpu":1000,"vcores":10},
      "spentHours":{"nvidia.com/gpu":800,"vcores":1}}})");
  EXPECT_EQ(BudgetLines(queue.root()),
            "Budget: root.ml has used 800 of 1000 nvidia.com/gpu hours this month, so it is nearly "
            "spent. It renews on 2026-02-01.\n"
            "Budget: root.ml has used 1 of 10 vcore-hours this month. It renews on 2026-02-01.\n");
}

}  // namespace
}  // namespace fairlead::api
