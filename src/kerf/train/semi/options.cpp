#include "kerf/train/semi/options.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/portable.h"

namespace kerf {
namespace {

constexpr int kLargestBank = 1'000'000;

/// The paper's one epoch is some 500 steps. After far fewer, the teacher's labels are little but the commonest classes.
int usual_supervised_epochs(int epochs, int steps_per_epoch) {
  constexpr int kStepsToTeach = 500;
  return std::min((epochs + 1) / 3, ceil_div(kStepsToTeach, steps_per_epoch));
}

}  // namespace

void SemiOptions::declare(Settings& settings) {
  settings.add("unlabeled", unlabeled, "IMAGES", "a folder or glob of images without labels, to learn from as well");
  settings.add("method", method, "cct|u2pl", "how to learn from them");
  settings.add("unlabeled-weight", unlabeled_weight, "X", "of their loss (default: 30 for cct, 1 for u2pl)");
  settings.add("ramp-epochs", ramp_epochs, "X", "cct: over which that weight grows (default: a tenth of all)");
  settings.add("ab-ce", ab_ce, "", "cct: leave labelled pixels out of the loss while the model is sure of them");
  settings.add("supervised-epochs", supervised_epochs, "N",
               "u2pl: on the labelled images alone, first (default: a third of all, up to 500 steps)");
  settings.add("restart-teacher", restart_teacher, "", "u2pl: it copies the model for one more epoch, as published");
  settings.add("contrastive-weight", contrastive_weight, "X", "u2pl: of the contrastive loss (default: 0.1)");
  settings.add("bank-size", bank_size, "N", "u2pl: negatives that each class remembers (default: 30000)");
}

void SemiOptions::check() const {
  require<UsageError>(unlabeled.empty() || method, "--unlabeled needs --method cct or --method u2pl");
  require<UsageError>(!unlabeled.empty() || !method, "--method needs --unlabeled IMAGES to learn from");
  const auto check_own = [&](std::string_view name, const auto& value, std::optional<SemiMethod> owner) {
    require<UsageError>(!value || (method && (!owner || method == owner)), "--{} is for --method {}", name,
                        owner ? to_text(*owner) : "cct or u2pl");
    require<UsageError>(static_cast<double>(value.value_or(0)) >= 0, "--{}: expected 0 or more, got {}", name,
                        value.value_or(0));
  };
  check_own("unlabeled-weight", unlabeled_weight, std::nullopt);
  check_own("ramp-epochs", ramp_epochs, SemiMethod::cct);
  check_own("ab-ce", ab_ce, SemiMethod::cct);
  check_own("supervised-epochs", supervised_epochs, SemiMethod::u2pl);
  check_own("restart-teacher", restart_teacher, SemiMethod::u2pl);
  check_own("contrastive-weight", contrastive_weight, SemiMethod::u2pl);
  check_own("bank-size", bank_size, SemiMethod::u2pl);
  require<UsageError>(!bank_size || (*bank_size > 0 && *bank_size <= kLargestBank),
                      "--bank-size: expected 1 to {}, got {}", kLargestBank, bank_size.value_or(0));
}

SemiOptions SemiOptions::resolved(int epochs, int steps_per_epoch) const {
  if (!method) return *this;
  SemiOptions all{.unlabeled = fs::weakly_canonical(fs::absolute(unlabeled)), .method = method};
  if (method == SemiMethod::cct) {
    all.unlabeled_weight = unlabeled_weight.value_or(30);
    all.ramp_epochs = ramp_epochs.value_or(epochs / 10.0);
    all.ab_ce = ab_ce.value_or(false);
    return all;
  }
  all.unlabeled_weight = unlabeled_weight.value_or(1);
  all.supervised_epochs = supervised_epochs.value_or(usual_supervised_epochs(epochs, steps_per_epoch));
  all.restart_teacher = restart_teacher.value_or(false);
  all.contrastive_weight = contrastive_weight.value_or(0.1);
  all.bank_size = bank_size.value_or(30'000);
  require<UsageError>(*all.supervised_epochs < epochs,
                      "--supervised-epochs must be fewer than the {} epochs, or no unlabelled image is ever seen",
                      epochs);
  return all;
}

}  // namespace kerf
