// config check and config convert.

#include <iostream>

#include "cmd/fairlead/commands.h"

namespace fairlead::cmd {

Result<> ConfigCheck(const config::Sources& sources, Output output) {
  return config::Load(sources).config.transform([&](const config::Config& loaded) {
    std::cout << (output == Output::kJson ? config::JsonReport(loaded)
                                          : config::TextReport(loaded));
  });
}

Result<> ConfigConvert(const config::Sources& sources) {
  return config::Load(sources).config.transform([](const config::Config& loaded) {
    for (const config::Warning& warning : loaded.warnings) {
      std::cerr << "warning: " << warning.ToString() << '\n';
    }
    std::cout << config::ToYaml(loaded.settings);
  });
}

}  // namespace fairlead::cmd
