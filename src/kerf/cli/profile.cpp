#include "kerf/train/profile/profile.h"

#include "kerf/cli/commands.h"

namespace kerf::cli {
namespace {

class ProfileCommand : public Command {
 public:
  Description description() const override {
    return {"profile", "time each layer of a training step against the device's limits", {"RUN|WORKLOAD", 1, 1}};
  }

  void declare(Settings& settings) override { options_.declare(settings); }

  Output run(const Arguments& arguments) override {
    const Profile result = profile(arguments.front(), options_);
    return {result.text(), result.json()};
  }

 private:
  ProfileOptions options_;
};

}  // namespace

std::unique_ptr<Command> profile_command() { return std::make_unique<ProfileCommand>(); }

}  // namespace kerf::cli
