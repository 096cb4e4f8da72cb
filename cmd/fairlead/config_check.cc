#include <iostream>

#include "cmd/fairlead/commands.h"

namespace fairlead::cmd {

Result<> ConfigCheck(const config::Sources& sources, Output output) {
  return config::Load(sources).config.transform([&](const config::Config& loaded) {
    std::cout << (output == Output::kJson ? config::JsonReport(loaded)
                                          : config::TextReport(loaded));
  });
}

}  // namespace fairlead::cmd
