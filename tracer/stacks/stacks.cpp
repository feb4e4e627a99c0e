#include "tracer/stacks/stacks.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>
#include <utility>

#include "tracer/process/process_facts.h"

namespace gmt::tracer {
namespace {

bool has(const LoadedModule& module, uintptr_t address) {
  return address >= module.begin && address < module.end;
}

}  // namespace

Stacks::Stacks(Recorder& recorder)
    : recorder_{recorder},
      max_table_bytes_{
          std::clamp<uint64_t>(recorder.max_size_bytes() / 16, uint64_t{16} << 10U, uint64_t{8} << 20U)} {
  NativeWalker::prepare_unwinder();
}

Id Stacks::capture() {
  OfThread& own = threads_.get(recorder_);
  for (;;) {
    if (own.changes != changes_.load(std::memory_order_acquire) ||
        own.closes != closes_.load(std::memory_order_acquire))
      catch_up(own);
    Walk& walk = own.walker.walk();
    if (walk.stack != 0) return walk.stack;
    const bool has_interpreter = own.stack.read(walk.frames, own.interpreters);
    const auto known = own.ids.find(own.stack.key());
    const Id id = known != own.ids.end() ? known->second : look_up(own);
    if (id == 0) continue;
    if (!has_interpreter) walk.stack = id;
    return id;
  }
}

void Stacks::catch_up(OfThread& own) {
  own.closes = closes_;
  const std::lock_guard lock{mutex_};
  refresh_mappings();
  own.changes = changes_;
  own.interpreters = interpreters_;
  if (std::exchange(own.tables, tables_) == tables_) return;
  own.walker.forget();
  own.ids.clear();
}

// None if the thread has to catch up first.
Id Stacks::look_up(OfThread& own) {
  const std::lock_guard lock{mutex_};
  refresh_mappings();
  if (table_bytes_ > max_table_bytes_) forget();
  if (own.changes != changes_) return 0;

  const ThreadStack& seen = own.stack;
  const auto [entry, is_new] = stacks_.try_emplace(seen.key(), last_stack_ + 1);
  if (is_new) {
    recording::Stack stack{
        .id = ++last_stack_, .python_frames = seen.python_frames(), .interpreter = seen.interpreter()};
    for (const uintptr_t address : seen.addresses()) stack.frames.push_back(frame_at(address));
    recorder_.append(stack);
    table_bytes_ += seen.key().size();
  }
  own.ids.insert(*entry);
  return entry->second;
}

void Stacks::forget() {
  stacks_.clear();
  table_bytes_ = 0;
  ++tables_;
  ++changes_;
  recorder_.append(recording::StacksForgotten{});
}

void Stacks::record_modules() {
  const std::lock_guard lock{mutex_};
  refresh_mappings();
}

void Stacks::refresh_mappings() {
  const LoaderCounts counts = loader_counts();
  if (counts.loads == counts_.loads && counts.unloads == counts_.unloads) return;
  // After an unload the same addresses can mean other code.
  if (counts.unloads != counts_.unloads && !stacks_.empty()) forget();
  ++changes_;
  counts_ = counts;
  mappings_.clear();
  for (LoadedModule& module : loaded_modules()) {
    const Id id = module_id(module);
    mappings_.push_back({std::move(module), id});
  }
  interpreters_.clear();
  for (const PythonRuntime& runtime : python_runtimes()) {
    for (const Mapping& mapping : mappings_) {
      if (has(mapping.module, reinterpret_cast<uintptr_t>(runtime.this_thread_state)))
        interpreters_.push_back({runtime, mapping.module.begin, mapping.module.end, mapping.id});
    }
  }
}

Id Stacks::module_id(const LoadedModule& module) {
  const auto [entry, is_new] =
      modules_.try_emplace({module.path, module.build_id}, static_cast<Id>(modules_.size() + 1));
  if (is_new) {
    // The real file's name has the full version in it.
    std::error_code error;
    const std::string path = module.path.empty() ? executable_path() : module.path;
    const std::string real_path = std::filesystem::canonical(path, error);
    recorder_.append(recording::Module{entry->second, error ? path : real_path, module.build_id});
  }
  return entry->second;
}

recording::Frame Stacks::frame_at(uintptr_t address) const {
  for (const auto& [module, id] : mappings_) {
    if (has(module, address)) return {id, address - module.bias};
  }
  return {0, address};
}

}  // namespace gmt::tracer
