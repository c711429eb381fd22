#include "kerf/models/decoders/encoder_alone.h"

#include "kerf/autograd/map_ops.h"

namespace kerf {
namespace {

class EncoderAlone : public Network {
 public:
  explicit EncoderAlone(const NetworkParts& parts)
      : encoder_(parts.make_encoder(parts.root / "encoder", {.channels = parts.channels})) {}

  Logits operator()(const Var& images) const override { return {average_pool((*encoder_)(images).back(), 1)}; }
  Tap features() const override { return encoder_->taps().back(); }

 private:
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace

std::unique_ptr<Network> encoder_alone(const NetworkParts& parts) { return std::make_unique<EncoderAlone>(parts); }

}  // namespace kerf
