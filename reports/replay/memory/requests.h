// What the program has asked for and not yet given back, as opposed to what the driver holds for it.
#pragma once

#include <functional>
#include <map>
#include <utility>

#include "reports/replay/memory/ledger.h"

namespace gmt::reports {

struct Request {
  recording::Resource resource = recording::Resource::kNone;
  uint32_t device = 0;
  uint64_t context = 0;
  Cause cause;
  uint64_t bytes = 0;
  uint64_t made_ns = 0;
  uint64_t thread_launches = 0;
  uint64_t references = 1;  // Virtual memory lives until its handles and its mappings are all gone.
};

class Requests {
 public:
  // Told of each request as it is made (+1) and as it ends (-1).
  using Listener = std::function<void(const Request&, int sign, uint64_t time_ns)>;

  explicit Requests(Listener listener) : listener_{std::move(listener)} {}

  void apply(const recording::Call& call, const Cause& cause, uint32_t device);

 private:
  // Kinds that one function can free share a space of handles.
  using Key = std::pair<recording::Resource, uint64_t>;
  static Key key_of(recording::Resource resource, uint64_t handle);

  void acquire(const recording::Call& call, const Cause& cause, uint32_t device);
  void release(const Key& key, const recording::Call& call);
  void retain(uint64_t handle);
  void unmap(const recording::Call& call);
  void reset(const recording::Call& call);

  Listener listener_;
  std::map<Key, Request> live_;
  std::map<uint64_t, uint64_t> mappings_;  // From address to handle.
};

}  // namespace gmt::reports
