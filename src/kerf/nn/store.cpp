#include "kerf/nn/store.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/parallel.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/tensor/revision.h"

namespace kerf::nn {
namespace {

constexpr std::string_view kTrainingScope = "method";
constexpr int kAlignment = 64;  // elements: every parameter starts on a 128-byte line, also in bf16

int64_t length_of(const Parameter& parameter) { return round_up(parameter.stored_shape().numel(), kAlignment); }

}  // namespace

const Parameter& ParameterStore::declare(std::string name, ParameterSpec spec) {
  require(!arenas_.gradients, "{} is declared after training has begun", name);
  require(find(name) == nullptr, "two parameters are named {}", name);
  Parameter& parameter = parameters_.emplace_back(std::move(name), std::move(spec));
  int64_t& length = parameter.spec().is_buffer ? buffer_length_ : weight_length_;
  parameter.offset_ = std::exchange(length, length + length_of(parameter));
  return parameter;
}

void ParameterStore::allocate(Device device, DType dtype) {
  const auto grow = [device](Tensor& arena, int64_t length, DType type) {
    const Tensor old = std::exchange(arena, Tensor::zeros({length}, type, device));
    if (old && old.numel() > 0) arena.slice(0, old.numel()).copy_from(old);
  };
  grow(arenas_.weights, weight_length_, DType::f32);
  grow(arenas_.buffers, buffer_length_, DType::f32);
  if (dtype == DType::bf16) grow(arenas_.bf16_weights, weight_length_, dtype);
  if (!mode_.noise_seed) mode_.noise_seed = Tensor::zeros({1}, DType::i64, device);
  for (Parameter& parameter : parameters_) {
    parameter.master_ = part_of(parameter.spec().is_buffer ? arenas_.buffers : arenas_.weights, parameter);
    const bool is_narrowed = dtype == DType::bf16 && parameter.spec().layout == Layout::filter;
    parameter.var_ = is_narrowed ? part_of(arenas_.bf16_weights, parameter) : parameter.master_;
  }
}

void ParameterStore::initialize(uint64_t seed, const NamedTensors& given) const {
  fill({arenas_.weights, arenas_.buffers}, [&](const Parameter& parameter) {
    const auto found = given.find(parameter.name());
    return found != given.end() ? found->second : parameter.draw(Random(seed).fork(parameter.name()));
  });
  refresh_bf16_weights();
}

void ParameterStore::enable_gradients(const std::optional<std::string>& frozen_prefix) {
  arenas_.gradients = Tensor::zeros({weight_length_}, DType::f32, arenas_.weights.device());
  for (Parameter& parameter : parameters_) {
    const bool is_fixed = parameter.spec().is_buffer || (frozen_prefix && parameter.name().starts_with(*frozen_prefix));
    parameter.var_ = {parameter.var_.value(),
                      is_fixed ? nullptr : Gradient::stored_in(part_of(arenas_.gradients, parameter))};
  }
}

void ParameterStore::reset_gradients() const {
  for (const Parameter& parameter : parameters_) {
    if (const auto& gradient = parameter.var().gradient()) gradient->reset();
  }
}

void ParameterStore::complete_gradients() const {
  for (const Parameter& parameter : parameters_) {
    const auto& gradient = parameter.var().gradient();
    if (gradient && !gradient->is_written()) gradient->tensor().fill_bytes(0);
  }
}

void ParameterStore::refresh_bf16_weights() const {
  advance_revision();
  kernels::scale_into({arenas_.bf16_weights}, arenas_.weights);
}

const Arenas& ParameterStore::arenas() const {
  advance_revision();
  return arenas_;
}

const Parameter* ParameterStore::find(std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  return found == parameters_.end() ? nullptr : &*found;
}

int64_t ParameterStore::count() const {
  int64_t total = 0;
  for (const Parameter& parameter : parameters_) {
    if (!parameter.spec().is_buffer && !serves_training_alone(parameter.name()))
      total += parameter.spec().shape.numel();
  }
  return total;
}

int64_t ParameterStore::leading_length(std::string_view prefix) const {
  int64_t length = 0;
  for (const Parameter& parameter : parameters_) {
    if (parameter.spec().is_buffer || !parameter.name().starts_with(prefix)) continue;
    require(parameter.offset_ == length, "the parameters named {}... must be declared first", prefix);
    length += length_of(parameter);
  }
  return length;
}

void ParameterStore::load_state(const NamedTensors& state, const std::string& prefix) const {
  pack(state, {arenas_.weights, arenas_.buffers}, prefix);
  refresh_bf16_weights();
}

LazyTensors ParameterStore::unpack(const ArenaValues& values, const std::string& prefix) const {
  LazyTensors tensors;
  for (const Parameter& parameter : parameters_) {
    const Tensor& arena = values.arena_of(parameter);
    if (!arena) continue;
    tensors.try_emplace(prefix + parameter.name(), parameter.spec().shape, DType::f32,
                        [&parameter, arena] { return parameter.unpack(part_of(arena, parameter)); });
  }
  return tensors;
}

void ParameterStore::pack(const NamedTensors& tensors, const ArenaValues& values, const std::string& prefix) const {
  for (const Parameter& parameter : parameters_) {
    if (!values.arena_of(parameter)) continue;
    const auto found = tensors.find(prefix + parameter.name());
    require(found != tensors.end(), "{}{} is missing", prefix, parameter.name());
    parameter.require_fit(found->second);
  }
  fill(values, [&](const Parameter& parameter) { return tensors.at(prefix + parameter.name()); });
}

void ParameterStore::fill(const ArenaValues& values, const std::function<Tensor(const Parameter&)>& tensor_of) const {
  const auto on_host = [](const Tensor& arena) {
    return !arena || arena.device() == Device::cpu ? arena : Tensor::empty(arena.shape(), DType::f32);
  };
  const ArenaValues host{on_host(values.weights), on_host(values.buffers)};
  parallel_tasks(std::ssize(parameters_), [&](int64_t index) {
    const Parameter& parameter = parameters_[index];
    const Tensor& arena = host.arena_of(parameter);
    if (!arena) return;
    arena.slice(parameter.offset_, length_of(parameter)).fill_bytes(0);
    parameter.pack(tensor_of(parameter), part_of(arena, parameter));
  });
  if (values.weights.device() == Device::cpu) return;
  values.weights.copy_from(host.weights);
  if (values.buffers) values.buffers.copy_from(host.buffers);
}

Tensor ParameterStore::part_of(const Tensor& arena, const Parameter& parameter) {
  return arena.slice(parameter.offset_, parameter.stored_shape().numel()).view(parameter.stored_shape());
}

Scope Scope::operator/(std::string_view name) const {
  Scope child = *this;
  child.prefix_ = fmt::format("{}{}.", prefix_, name);
  return child;
}

const Parameter& Scope::declare(std::string_view name, ParameterSpec spec) const {
  return store_->declare(prefix_ + std::string(name), std::move(spec));
}

bool serves_training_alone(std::string_view name) { return name.substr(0, name.find('.')) == kTrainingScope; }

Scope training_scope(ParameterStore& store) { return Scope(store) / kTrainingScope; }

}  // namespace kerf::nn
