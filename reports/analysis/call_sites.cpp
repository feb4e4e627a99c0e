#include "reports/analysis/call_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "reports/analysis/allocator_frames.h"
#include "reports/analysis/native_frames.h"
#include "reports/frameworks/frames.h"
#include "reports/frameworks/frameworks.h"
#include "reports/symbols/demangle.h"
#include "reports/text/names.h"

namespace gmt::reports {
namespace {

constexpr size_t kMaxNativeFrames = 64;
// PyTorch's templates have names of several kilobytes.
constexpr size_t kMaxFunctionWidth = 200;

// They make calls for Python code, and say nothing of who wanted them.
bool is_foreign_call_glue(const Text& module) {
  return starts_with_any(module, {"libffi.", "libffi-", "_ctypes.", "_cffi_backend."});
}

// A program that has the interpreter linked in keeps its frames, since some of them are its own.
bool only_runs_python(const recording::Stack& stack, const recording::Module& module) {
  if (stack.python_frames.empty()) return false;
  const std::string name = file_name(module.path);
  return is_foreign_call_glue(name) ||
         (module.id == stack.interpreter && (name.starts_with("python") || name.starts_with("libpython")));
}

bool is_python_mark(const recording::Frame& frame) { return frame.module == 0 && frame.address == 0; }

// Of a thread of PyTorch's own, or of a Python whose frames were not read, nothing is left.
std::span<const StackFrame> beyond_pytorch(std::span<const StackFrame> frames) {
  const auto first = std::ranges::find_if(frames, is_pytorchs_native);
  if (first == frames.end()) return frames;
  const auto own = std::find_if(first, frames.end(), [](const StackFrame& frame) {
    return !is_pytorchs_native(frame) && !has_any_part(frame.file.value_or(""), {"/include/c++/"}) &&
           !starts_with_any(frame.module, {"libc.so", "libstdc++", "libpthread", "python", "libpython"});
  });
  // Through NVIDIA's libraries too, but a call that an extension makes has its place there.
  const bool is_pytorchs_call = std::all_of(frames.begin(), first, [](const StackFrame& frame) {
    return is_toolkit_code(frame) || frame.module.value_or("").starts_with("libcu");
  });
  return is_pytorchs_call ? frames.subspan(static_cast<size_t>(own - frames.begin())) : frames;
}

// A launch stub is called by a host function that has the kernel's name and the line of its definition,
// unless the optimiser has taken that function out. The stub's name holds the kernel's, mangled.
bool stands_for_kernel(const StackFrame& frame, const StackFrame& stub) {
  constexpr std::string_view kLead = "__device_stub_";
  if (!frame.function || !stub.function || !stub.function->starts_with(kLead)) return false;
  const std::string kernel = demangle(bare_name(*stub.function).substr(kLead.size()));
  const std::string name = bare_name(kernel);
  const std::string own = bare_name(*frame.function);
  // A C function, or one that debug information gives no linkage name, has neither namespace nor parameters.
  if (frame.function->find(')') == std::string::npos || frame.function->ends_with('>'))
    return name == own || name.ends_with("::" + own);
  // A template's arguments can differ between host and device, as they do for a lambda.
  return kernel.starts_with("void ") ? name == own : frame.function->starts_with(kernel);
}

bool is_xlas_own_thread(std::span<const StackFrame> frames) {
  const auto is_xlas = [](const StackFrame& frame) {
    return starts_with_any(frame.module, {allocator_or_default("xla").file});
  };
  return std::ranges::any_of(frames, is_xlas) && std::ranges::all_of(frames, [&](const StackFrame& frame) {
           return is_xlas(frame) || is_toolkit_code(frame) ||
                  starts_with_any(frame.module, {"libc.so", "libpthread"});
         });
}

std::optional<Site> site_in(std::span<const StackFrame> frames) {
  if (std::optional<Site> site = python_site_in(frames)) return site;
  if (is_xlas_own_thread(frames)) return std::nullopt;
  frames = beyond_pytorch(frames);
  auto first = std::ranges::find_if_not(frames, is_toolkit_code);
  if (first != frames.end() && std::next(first) != frames.end() &&
      std::any_of(frames.begin(), first,
                  [&](const StackFrame& stub) { return stands_for_kernel(*first, stub); })) {
    ++first;
  }
  if (first == frames.end()) return std::nullopt;
  if (const auto own = std::find_if_not(first, frames.end(), is_toolkits); own != frames.end()) first = own;
  // A line that the user can open is worth more than a nearer function in someone else's library.
  const auto with_line = std::find_if(first, frames.end(), has_line_to_open);
  return site_of(with_line != frames.end() ? *with_line : *first);
}

// "MmBackward0" for the type torch::autograd::generated::MmBackward0.
std::string node_name(const std::string& mangled_type) {
  constexpr std::string_view kLead = "typeinfo for ";
  std::string name = demangle("_ZTI" + mangled_type.substr(mangled_type.starts_with('*') ? 1 : 0));
  if (!name.starts_with(kLead)) return clipped(mangled_type, kMaxFunctionWidth);
  name.erase(0, kLead.size());
  const size_t space = name.rfind("::", name.find('<'));
  return clipped(space == std::string::npos ? name : name.substr(space + 2), kMaxFunctionWidth);
}

std::span<const StackFrame> frames_of_node(std::span<const StackFrame> frames) {
  return {frames.begin(), std::ranges::find_if(frames, [](const StackFrame& frame) {
            return is_python(frame) && begins_backward(frame.file.value_or(""));
          })};
}

// Python frames all stay: they are the outermost, and the ones that their reader knows.
void shorten(std::vector<StackFrame>& frames) {
  std::vector<StackFrame> kept;
  size_t native_frames = 0;
  for (StackFrame& frame : frames) {
    if (!is_python(frame) && ++native_frames > kMaxNativeFrames) continue;
    if (frame.function && frame.function->size() > kMaxFunctionWidth)
      frame.function = short_name(*frame.function, kMaxFunctionWidth);
    kept.push_back(std::move(frame));
  }
  frames = std::move(kept);
}

}  // namespace

std::vector<const recording::Stack*> CallSites::with_callers(Id id) const {
  // Each level is a backward pass inside another.
  constexpr size_t kMaxLevels = 8;
  std::vector<const recording::Stack*> stacks;
  for (; id != 0 && stacks.size() < kMaxLevels; id = stacks.back()->caller)
    stacks.push_back(&catalog_.stacks.at(id));
  return stacks;
}

std::vector<StackFrame> CallSites::frames(Id id) {
  std::vector<StackFrame> frames;
  for (const recording::Stack* stack : with_callers(id)) add_frames(*stack, frames);
  return frames;
}

// A notebook's cell gets the name that IPython gives it in a terminal, which has its number.
Text CallSites::file_of(const recording::PythonFrame& frame) const {
  Text file = catalog_.text(frame.file);
  const auto cell = censuses_.cells.find(frame.file);
  if (!file || cell == censuses_.cells.end()) return file;
  return fmt::format("<ipython-input-{}-{}>", cell->second, file_name(*file));
}

void CallSites::add_frames(const recording::Stack& stack, std::vector<StackFrame>& frames) {
  auto python = stack.python_frames.begin();
  for (const recording::Frame& frame : stack.frames) {
    if (is_python_mark(frame)) {
      for (bool was_entry = false; !was_entry && python != stack.python_frames.end(); ++python) {
        frames.push_back({.function = catalog_.text(python->function),
                          .file = file_of(*python),
                          .line = python->line != 0 ? Count{python->line} : std::nullopt});
        was_entry = python->is_entry;
      }
    } else if (const recording::Module* module = catalog_.modules.find(frame.module)) {
      if (only_runs_python(stack, *module)) continue;
      std::ranges::copy(symbolizer_.frames_at(*module, frame.address), std::back_inserter(frames));
    } else {
      frames.push_back({.offset = frame.address});
    }
  }
}

// For a call that Python code made itself, as by ctypes: its package, or else its file.
Text CallSites::python_owner(const recording::Stack& stack) const {
  for (const recording::PythonFrame& frame : stack.python_frames) {
    const Text file = catalog_.text(frame.file);
    if (file && !is_standard_library(*file)) return installed_package(*file).value_or(file_name(*file));
  }
  return std::nullopt;
}

CallSites::Maker CallSites::maker(Id id) const {
  if (id == 0) return {};
  const recording::Stack& stack = catalog_.stacks.at(id);
  Text innermost;
  for (const recording::Frame& frame : stack.frames) {
    if (frame.module == 0) continue;
    const recording::Module& module = catalog_.modules.at(frame.module);
    std::string name = file_name(module.path);
    if (only_runs_python(stack, module)) return {python_owner(stack).value_or(name)};
    if (name == "libc.so.6" && innermost) break;
    if (!is_cuda_itself(name)) return {name, library_name(module.path)};
    if (!innermost) innermost = name;
  }
  return {innermost};
}

// Ids differ from one process to the next, so this has what they stand for.
// NOLINTNEXTLINE(misc-no-recursion): a pool's caller has a line of the user's, and so no such caller itself.
std::string CallSites::key_of(Id id) {
  for (const recording::Module& module : catalog_.modules.all() | std::views::drop(module_hashes_.size() - 1))
    module_hashes_.push_back(std::hash<std::string>{}(module.build_id + " " + module.path));
  std::string key;
  recording::Encoder out{key};
  for (const Id part : {id, catalog_.stacks.at(id).forward}) {
    for (const recording::Stack* stack : with_callers(part)) {
      out.put(module_hashes_[stack->interpreter], catalog_.text(stack->node), catalog_.text(stack->label),
              stack->marks & recording::Stack::kIsReported, stack->frames.size(),
              stack->python_frames.size());
      for (const recording::Frame& frame : stack->frames)
        out.put(module_hashes_[frame.module], frame.address);
      for (const recording::PythonFrame& frame : stack->python_frames)
        out.put(catalog_.text(frame.function), file_of(frame), frame.line, frame.is_entry);
    }
    out.put(std::string{"forward"});
  }
  if (const Id caller = pool_callers_.of(catalog_.stacks.at(id)); caller != 0) key += key_of(caller);
  return key;
}

Origin CallSites::origin(Id api, Id stack, Id range) {
  Origin origin = stack == 0 ? Origin{} : symbolizer_.read_once(key_of(stack), [&] { return read(stack); });
  origin.call = catalog_.text(api);
  origin.range = catalog_.text(range);
  callers_.choose_site(origin);
  // Texts outlast the stacks that a size cap drops, so a file has the same name with and without one.
  for (const auto& texts = catalog_.texts.all(); texts_seen_ < texts.size(); ++texts_seen_) {
    if (texts[texts_seen_].text.ends_with(".py")) file_names_.add(texts[texts_seen_].text);
  }
  file_names_.lengthen_sites(origin);
  return origin;
}

void CallSites::tell_apart(const tally::Memory& memory) {
  CallerTree callers;
  for (const auto& [ordinal, device] : memory.devices) {
    for (tally::Balance balance : {device.ledger.at_peak(), device.ledger.now()}) {
      std::ranges::stable_sort(balance, std::greater{}, &tally::Balance::value_type::second);
      for (const auto& [cause, amount] : balance | std::views::take(kMaxLinesWithStacks)) {
        if (amount.requested_bytes == 0 && !cause.says_size) continue;
        const Origin made = origin(cause.api, cause.stack, 0);
        callers.add(made);
        for (const StackFrame& frame : made.stack) {
          // Debug information can spell one file in several relative ways.
          if (frame.file && frame.file->starts_with('/')) file_names_.add(*frame.file);
        }
      }
    }
  }
  for (const tally::BufferLedger* ledger : {&memory.managed_ledger, &memory.pinned_ledger}) {
    auto lines = ledger->at_peak();
    std::ranges::stable_sort(lines, std::greater{}, [](const auto& line) { return line.second.bytes; });
    for (const auto& [cause, buffers] : lines | std::views::take(kMaxLinesWithStacks))
      callers.add(origin(cause.api, cause.stack, 0));
  }
  callers_ = std::move(callers);
}

Text CallSites::kernel_name(Id name) const {
  return name == 0 ? std::nullopt : Text{demangle(catalog_.texts.at(name).text)};
}

Text CallSites::holder_path(Id path) const {
  constexpr std::string_view kRecordedLead = "_oh[";
  Text text = catalog_.text(path);
  if (text && text->starts_with(kRecordedLead)) text->replace(0, kRecordedLead.size(), kCellResultsLead);
  return text;
}

Origin CallSites::read(Id stack) {
  const recording::Stack& recorded = catalog_.stacks.at(stack);
  const Maker made_by = maker(stack);
  Origin origin{.owner = made_by.owner, .library = made_by.library, .label = catalog_.text(recorded.label)};
  std::vector<StackFrame> calls = frames(stack);
  if ((recorded.marks & recording::Stack::kIsReported) != 0) drop_allocators_frames(calls);
  // The runtime's own frames have no names that mean anything, so the stack starts where it was entered.
  const auto is_beyond_runtime = [](const StackFrame& frame) {
    return frame.function && !is_toolkit_code(frame);
  };
  const auto end = std::ranges::find_if(calls, is_beyond_runtime);
  const auto entry = std::find_if(calls.begin(), end, runtime_name);
  if (entry != end) {
    origin.runtime_call = runtime_name(*entry);
    calls.erase(calls.begin(), entry);
  }
  const Id pool_caller = pool_callers_.of(recorded);
  origin.site = pool_caller != 0 ? site_in(frames(pool_caller)) : site_in(calls);
  origin.outer_site = outer_site_in(calls);
  InnerPlace inner =
      inner_place_in(recorded.node != 0 ? frames_of_node(calls) : std::span<const StackFrame>{calls});
  if (recorded.node != 0) origin.node = node_name(catalog_.texts.at(recorded.node).text);
  if (recorded.forward != 0) {
    std::vector<StackFrame> forward = frames(recorded.forward);
    origin.forward_site = site_in(forward);
    // What Python code does under a node, such as a checkpoint's forward pass, is better told by its own
    // lines.
    if (!inner.site) inner = inner_place_in(forward);
    shorten(forward);
    origin.forward_stack = SharedList{std::move(forward)};
  }
  origin.inner_site = std::move(inner.site);
  origin.operation = std::move(inner.operation);
  shorten(calls);
  origin.stack = SharedList{std::move(calls)};
  return origin;
}

}  // namespace gmt::reports
