#pragma once

#include <map>
#include <span>
#include <tuple>

#include "kerf/kernels/conv/conv.h"
#include "kerf/tensor/gpu.h"

namespace kerf::kernels::hopper {

/// A plan, and its list of work on the GPU.
template <class Plan, class Item>
struct UploadedPlan {
  Plan plan;
  Tensor list;

  const Item* items() const { return reinterpret_cast<const Item*>(list.bytes()); }
  int item_count() const { return static_cast<int>(list.byte_count() / sizeof(Item)); }
};

/// Plans a problem when it first turns up, which is before any graph is captured. Nothing is ever dropped, since a
/// graph may hold a list's address. `variants` is part of a constant table.
template <class Plan, class Item, class Variant>
const UploadedPlan<Plan, Item>& cached_plan(std::pair<Plan, std::vector<Item>> (*make_plan)(const ConvProblem&,
                                                                                            std::span<const Variant>,
                                                                                            int),
                                            const ConvProblem& problem, std::span<const Variant> variants) {
  using Key = std::tuple<ConvProblem, const Variant*, size_t, int>;
  static auto* const cache = new std::map<Key, UploadedPlan<Plan, Item>>;  // outlives the CUDA runtime
  const int multiprocessors = gpu::properties().multiprocessors;
  const Key key{problem, variants.data(), variants.size(), multiprocessors};
  if (const auto found = cache->find(key); found != cache->end()) return found->second;

  const auto [plan, items] = make_plan(problem, variants, multiprocessors);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(items));
  const Tensor list = Tensor::empty({std::ssize(bytes)}, DType::u8, Device::cuda);
  list.upload(bytes);
  gpu::synchronize();  // the kernels read it before they wait for earlier work
  return cache->insert({key, {plan, list}}).first->second;
}

}  // namespace kerf::kernels::hopper
