#include <iostream>
#include <string>

#include "cmd/fairlead/commands.h"
#include "pkg/api/api.h"
#include "pkg/api/queue_table.h"

namespace fairlead::cmd {

Result<> Queues(const http::Url& server, Output output) {
  Result<std::string> text = api::Fetch(server, api::kQueuesPath);
  if (output == Output::kText) text = text.and_then(api::QueueTable);
  return text.transform([](const std::string& ready) { std::cout << ready; });
}

}  // namespace fairlead::cmd
