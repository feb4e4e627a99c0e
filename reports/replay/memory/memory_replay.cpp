#include "reports/replay/memory/memory_replay.h"

#include <algorithm>

#include "reports/model/report.h"
#include "reports/replay/memory/categories.h"
#include "reports/replay/memory/ledger_lines.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

using recording::Action;
using recording::Resource;

constexpr size_t kMaxResizes = 1000;

}  // namespace

MemoryReplay::MemoryReplay(const Catalog& catalog, Piles& piles, EventFeed* feed)
    : catalog_{catalog},
      piles_{piles},
      feed_{feed},
      requests_{[this](const Request& request, int sign, uint64_t time_ns) {
        count_request(request, sign, time_ns);
      }} {}

void MemoryReplay::apply(const MemoryEvent& event) {
  std::visit([&](const auto& what) { this->on(what, event.during.get()); }, event.what);
}

MemoryReplay::Device& MemoryReplay::device_at(uint32_t ordinal) {
  const auto [entry, is_new] = devices_.try_emplace(ordinal);
  Ledger& ledger = entry->second.ledger;
  if (is_new && feed_ != nullptr)
    ledger.watch(
        [this, ordinal, &ledger](const LedgerChange& change) { feed_->tell(ordinal, ledger, change); });
  return entry->second;
}

Cause MemoryReplay::cause_of(const recording::Call& call) const {
  return {category_of_call(catalog_.api_of(call)),
          call.api,
          call.stack,
          catalog_.kernel_of(call),
          call.range,
          call.action == Action::kAcquire && call.bytes > 0};
}

void MemoryReplay::on(CallBegins /*event*/, const WholeCall* whole) {
  const recording::Call& call = whole->call;
  if (call.device && makes_context(call) && !whole->blocks.empty()) {
    const auto& largest = *std::ranges::max_element(whole->blocks, {}, &recording::Block::bytes);
    if (largest.gpu) ordinals_[*largest.gpu] = *call.device;
  }
  if (lacked_memory(call)) piles_.note_shortage(call.start_ns);
  requests_.apply(call, cause_of(call), device_asked(*whole));
  if (call.action == Action::kLaunch && call.bytes > 0) graph_requests_[call.id] = call.bytes;
  if (call.device && device_at(*call.device).polled_reason) return;

  PoolChange change = pools_.follow(*whole);
  for (const uint64_t block : change.pool_blocks) foretold_[block] = Category::kLocalMemory;
  for (const uint64_t block : change.code_blocks) foretold_[block] = Category::kCode;
  if (change.heap_block) foretold_[*change.heap_block] = Category::kDeviceHeap;
  if (change.resize) add_resize(call, std::move(*change.resize));
}

// A memory pool need not be on the current device, and only its blocks say where it is.
uint32_t MemoryReplay::device_asked(const WholeCall& whole) {
  const recording::Call& call = whole.call;
  if (call.resource != Resource::kPoolMemory || call.detail == 0) return call.device.value_or(0);
  if (!whole.blocks.empty()) memory_pool_devices_[call.detail] = device_of(whole.blocks.front(), call);
  const auto known = memory_pool_devices_.find(call.detail);
  return known != memory_pool_devices_.end() ? known->second : call.device.value_or(0);
}

uint32_t MemoryReplay::device_of(const recording::Block& block, const recording::Call& call) {
  if (const auto known = block.gpu ? ordinals_.find(*block.gpu) : ordinals_.end(); known != ordinals_.end()) {
    return known->second;
  }
  return call.device.value_or(catalog_.devices.empty() ? 0 : catalog_.devices.begin()->first);
}

void MemoryReplay::on(const recording::Block& block, const WholeCall* whole) {
  const recording::Call& call = whole->call;
  const uint32_t ordinal = device_of(block, call);
  Device& device = device_at(ordinal);
  if (block.status != 0 || device.polled_reason) return;

  HeldBlock held{ordinal, cause_of(call), block.bytes, 0};
  if (const auto foretold = foretold_.extract(block.handle)) {
    held.cause.category = foretold.mapped();
  } else if (const auto graph = graph_requests_.find(call.id); graph != graph_requests_.end()) {
    held.requested_bytes = std::min(graph->second, block.bytes);
    graph->second -= held.requested_bytes;
  }
  blocks_.emplace(block.handle, held);
  piles_.add_held(held.cause, static_cast<int64_t>(held.bytes));
  device.ledger.hold(held.cause, static_cast<int64_t>(held.bytes), block.time_ns);
  device.ledger.request(held.cause, static_cast<int64_t>(held.requested_bytes), block.time_ns);
}

void MemoryReplay::on(const recording::BlockFree& free, const WholeCall* /*whole*/) {
  const auto entry = blocks_.extract(free.handle);
  if (!entry) return;
  const HeldBlock& held = entry.mapped();
  Device& device = device_at(held.device);
  if (device.polled_reason) return;
  piles_.add_held(held.cause, difference(0, held.bytes));
  device.ledger.request(held.cause, difference(0, held.requested_bytes), free.time_ns);
  device.ledger.hold(held.cause, difference(0, held.bytes), free.time_ns);
}

void MemoryReplay::on(CallEnds /*event*/, const WholeCall* whole) {
  const recording::Call& call = whole->call;
  graph_requests_.erase(call.id);
  if (!call.device || !device_at(*call.device).polled_reason) return;
  Device& device = device_at(*call.device);
  if (makes_context(call) || !call.free_before_bytes)
    device.witness_bytes.reset();  // That one was not the exit's.
  if (auto resize = device.polled.apply(call, cause_of(call), catalog_, pools_, device.ledger))
    add_resize(call, std::move(*resize));
}

void MemoryReplay::on(const recording::Polling& polling, const WholeCall* /*whole*/) {
  device_at(polling.device).polled_reason = polling.reason;
}

void MemoryReplay::on(const recording::Witness& witness, const WholeCall* /*whole*/) {
  device_at(witness.device).witness_bytes = witness.bytes;
  device_at(witness.device).polled.set_witness(witness.bytes);
}

void MemoryReplay::on(const recording::Exiting& /*exiting*/, const WholeCall* /*whole*/) {
  for (auto& [ordinal, device] : devices_) {
    device.at_exit = device.ledger.now();
    if (device.witness_bytes)
      device.unexplained_bytes = difference(*device.witness_bytes, device.ledger.total().held_bytes);
  }
}

void MemoryReplay::count_request(const Request& request, int sign, uint64_t time_ns) {
  piles_.add(request, sign, time_ns);
  const uint64_t change = sign > 0 ? request.bytes : 0 - request.bytes;
  if (request.resource == Resource::kManagedMemory || request.resource == Resource::kPinnedMemory) {
    HighWater& water = request.resource == Resource::kManagedMemory ? managed_ : pinned_;
    water.now_bytes += change;
    water.peak_bytes = std::max(water.peak_bytes, water.now_bytes);
    return;
  }
  Device& device = device_at(request.device);
  if (request.bytes > 0) device.ledger.request(request.cause, static_cast<int64_t>(change), time_ns);
  if (sign < 0) device.polled.note_release(request.cause);
}

void MemoryReplay::add_resize(const recording::Call& call, Resize resize) {
  Device& device = device_at(call.device.value_or(0));
  // Past the bound, only what a finding could be about is kept: a pool that is the largest so far.
  const auto is_smaller = [&](const auto& known) {
    return known.first.stack_limit_bytes < resize.stack_limit_bytes;
  };
  if (device.resizes.size() < kMaxResizes ||
      (device.resizes.size() < 2 * kMaxResizes && std::ranges::all_of(device.resizes, is_smaller))) {
    device.resizes.emplace_back(std::move(resize), cause_of(call));
  } else {
    ++device.omitted_resizes;
  }
}

Balance MemoryReplay::balance(uint32_t ordinal) const {
  const auto device = devices_.find(ordinal);
  return device == devices_.end() ? Balance{} : device->second.ledger.now();
}

void MemoryReplay::report(CallSites& sites, ProcessReport& process) const {
  process.managed_peak_bytes = managed_.peak_bytes;
  process.pinned_peak_bytes = pinned_.peak_bytes;
  for (const auto& [ordinal, device] : devices_) {
    const auto facts = catalog_.devices.find(ordinal);
    if (facts == catalog_.devices.end() && device.ledger.peak().held_bytes == 0) continue;
    const GpuFacts gpu = catalog_.gpu(ordinal);
    DeviceReport report{
        .ordinal = ordinal,
        .sms = gpu.sms(),
        .threads_per_sm = gpu.threads_per_sm(),
        .method = device.polled_reason ? Method::kPolled : Method::kExact,
        .polled_reason = device.polled_reason,
        .peak_bytes = device.ledger.peak().held_bytes,
        .peak_ns = device.ledger.peak_ns(),
        .requested_bytes = device.ledger.peak().requested_bytes,
        .unexplained_bytes = device.unexplained_bytes,
        .ledger = ledger_lines(device.ledger.at_peak(), catalog_, sites),
        .end_ledger = ledger_lines(device.at_exit.value_or(device.ledger.now()), catalog_, sites),
        .omitted_resizes = device.omitted_resizes,
        .timeline = device.ledger.history().timeline()};
    if (facts != catalog_.devices.end()) {
      report.name = known(facts->second.name);
      report.uuid = known(facts->second.uuid);
      report.total_bytes = known(facts->second.total_bytes);
    }
    for (const LedgerLine& line : report.end_ledger) report.end_bytes += line.bytes;
    for (const auto& [resize, cause] : device.resizes) {
      report.local_memory.push_back(resize);
      report.local_memory.back().origin = sites.origin(cause.api, cause.stack, cause.range);
    }
    process.devices.push_back(std::move(report));
  }
}

}  // namespace gmt::reports
