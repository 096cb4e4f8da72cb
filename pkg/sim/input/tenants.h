#pragma once

// The namespaces and queues that a trace names.

#include <map>
#include <string>
#include <string_view>

#include "pkg/sim/input/sheet.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

// Gives each user a namespace that a queue can be named after.
class Namespaces {
 public:
  // Rejects the cell of `column` if another user has that namespace.
  std::string Of(const std::string& user, Sheet& sheet, std::string_view column);

  void AddNote(Assumptions& assumptions) const;

 private:
  std::map<std::string, std::string> users_;  // By namespace.
};

// Empty if the cell is. Rejects what no configuration could declare.
[[nodiscard]] std::string ReadQueue(Sheet& sheet, std::string_view column);

// Gives them to the namespace. Rejects the cell if an earlier row gave it others.
void ReadUserGroups(Sheet& sheet, std::string_view column, const std::string& ns,
                    Workload& workload);

}  // namespace fairlead::sim
