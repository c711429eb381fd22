#pragma once

#include <cstdlib>
#include <map>
#include <optional>
#include <string>

#include "models/loopback_server.h"
#include "support/support.h"

namespace kerf {

/// For tests that download. The hub is a server of the test's own, and the cache an empty folder.
class HubTest : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"HF_HUB_CACHE", "HF_ASSETS_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH",
                             "HF_HUB_DISABLE_IMPLICIT_TOKEN"}) {
      set_variable(name, "");
    }
    set_variable("HF_HOME", home.path());
    set_variable("HF_ENDPOINT", hub.url());
    set_variable("no_proxy", "127.0.0.1");
  }

  void TearDown() override {
    for (const auto& [name, value] : before_) {
      unsetenv(name.c_str());
      if (value) setenv(name.c_str(), value->c_str(), 1);
    }
  }

  /// Until the test ends.
  void set_variable(const std::string& name, const std::string& value) {
    const char* before = std::getenv(name.c_str());
    before_.emplace(name, before != nullptr ? std::optional<std::string>(before) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }

  TemporaryFolder home;
  LoopbackServer hub;

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

}  // namespace kerf
