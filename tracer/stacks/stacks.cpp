#include "tracer/stacks/stacks.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include "tracer/process/loader.h"
#include "tracer/process/process_facts.h"

namespace gmt::tracer {
namespace {

constexpr size_t kMaxStacks = 16384;
constexpr uintptr_t kPythonMark = 0;

bool has(const LoadedModule& module, uintptr_t address) {
  return address >= module.begin && address < module.end;
}

template <class Number>
void append_bytes(std::string& key, std::span<const Number> numbers) {
  key.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
}

}  // namespace

Id Stacks::capture() {
  const std::lock_guard lock{mutex_};
  refresh_mappings();
  const std::vector<NativeFrame>& native = native_walker_.walk();
  const Id interpreter = walk_python(native);
  merge(native);

  key_.assign(1, static_cast<char>(python_.frames.size()));
  append_bytes<uintptr_t>(key_, addresses_);
  for (const recording::PythonFrame& frame : python_.frames)
    append_bytes<uint32_t>(key_,
                           std::array{frame.function, frame.file, frame.line, frame.is_entry ? 1U : 0U});
  if (const auto known = stacks_.find(key_); known != stacks_.end()) return known->second;
  if (stacks_.size() == kMaxStacks) return 0;

  recording::Stack stack{.id = ++last_stack_, .python_frames = python_.frames, .interpreter = interpreter};
  for (const uintptr_t address : addresses_) stack.frames.push_back(frame_at(address));
  recorder_.append(stack);
  stacks_.emplace(key_, stack.id);
  return stack.id;
}

// Only an interpreter that is on this stack is asked: any other may be half loaded, or being unloaded.
Id Stacks::walk_python(const std::vector<NativeFrame>& native) {
  python_.frames.clear();
  python_.anchors.clear();
  for (const Interpreter& interpreter : interpreters_) {
    const auto is_inside = [&](const NativeFrame& frame) {
      return has(interpreter.mapping.module, frame.return_address);
    };
    if (std::ranges::none_of(native, is_inside)) continue;
    python_walker_.walk(interpreter.runtime, python_);
    if (!python_.frames.empty()) return interpreter.mapping.id;
  }
  return 0;
}

// By position on the stack, which needs no symbols and holds however the interpreter was compiled.
void Stacks::merge(const std::vector<NativeFrame>& native) {
  addresses_.clear();
  size_t placed = 0;
  for (const auto& [return_address, slot] : native) {
    for (; placed < python_.anchors.size() && python_.anchors[placed] < slot; ++placed) {
      if (python_.anchors[placed] < native.front().slot) break;  // Not on this stack: it goes last.
      addresses_.push_back(kPythonMark);
    }
    if (!is_ours(reinterpret_cast<const void*>(return_address))) addresses_.push_back(return_address);
  }
  addresses_.insert(addresses_.end(), python_.anchors.size() - placed, kPythonMark);
}

void Stacks::record_modules() {
  const std::lock_guard lock{mutex_};
  refresh_mappings();
}

void Stacks::refresh_mappings() {
  const LoaderCounts counts = loader_counts();
  if (counts.loads == counts_.loads && counts.unloads == counts_.unloads) return;
  // After an unload the same addresses can mean other code.
  if (counts.unloads != counts_.unloads) {
    stacks_.clear();
    native_walker_.forget();
  }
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
        interpreters_.push_back({runtime, mapping});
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
