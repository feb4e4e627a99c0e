#include "reports/json/filler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gmt::reports::json {

void Filler::on_key(std::string_view key, size_t depth) {
  if (mismatch_ || depth != depth_) return;
  Open& object = open_.at(depth - 1);
  // As gpumemtrace writes them, keys come in their order.
  ++object.member;
  if (object.member < object.members.size() && object.members[object.member].name == key) return;
  object.member =
      static_cast<size_t>(std::ranges::find(object.members, key, &Member::name) - object.members.begin());
}

void Filler::on_value(const Value& value, size_t depth) {
  if (mismatch_ || depth != depth_) return;
  Slot slot = depth == 0 ? root_ : Slot{};
  if (depth > 0) {
    Open& outer = open_.at(depth - 1);
    if (outer.item != nullptr) {
      slot = outer.item(*this, outer.target, outer.items++);
    } else if (outer.member < outer.members.size()) {
      outer.members[outer.member].is_missing = false;
      slot = outer.members[outer.member].slot;
    }
  }
  if (slot.take != nullptr) slot.take(*this, slot.target, value);
}

void Filler::on_end(size_t depth) {
  if (mismatch_ || depth + 1 != depth_) return;
  Open& ended = open_.at(depth);
  const auto missing = std::ranges::find_if(ended.members, &Member::is_missing);
  ended.member = static_cast<size_t>(missing - ended.members.begin());
  if (missing != ended.members.end()) return refuse("is missing");
  --depth_;
  if (ended.fixed_size && ended.items != ended.fixed_size)
    return refuse(fmt::format("should have {} items", *ended.fixed_size));
  if (ended.close != nullptr) ended.close(*this, ended.target);
}

Filler::Open& Filler::open(void* target) {
  Open& opened = open_.at(depth_++);
  opened.members.clear();
  opened = {.target = target, .members = std::move(opened.members), .member = SIZE_MAX};
  return opened;
}

void Filler::add_member(Open& opened, const char* name, Slot slot, bool is_required) {
  opened.members.push_back({name, slot, is_required});
}

void Filler::open_list(SharedList<StackFrame>& /*list*/, Open& opened) {
  frames_.clear();
  opened.item = [](Filler& self, void*, size_t) { return slot_of(self.frames_.emplace_back()); };
  opened.close = [](Filler& self, void* target) {
    *static_cast<SharedList<StackFrame>*>(target) = self.stacks_.share(self.frames_);
  };
}

void Filler::share_name(Filler& self, void* kernel) {
  std::shared_ptr<KernelName>& name = static_cast<AuditedKernel*>(kernel)->name;
  name = self.kernel_names_.try_emplace(name->mangled, name).first->second;
}

double Filler::number(const Value& value) {
  if (const auto* given = std::get_if<uint64_t>(&value)) return static_cast<double>(*given);
  if (const auto* given = std::get_if<int64_t>(&value)) return static_cast<double>(*given);
  const auto* given = expect<double>(value, "a number");
  return given != nullptr ? *given : 0;
}

size_t Filler::place_among(std::span<const std::string_view> names, const Value& value) {
  const auto* given = std::get_if<std::string_view>(&value);
  const auto name = std::ranges::find(names, given != nullptr ? *given : "");
  if (name != names.end()) return static_cast<size_t>(name - names.begin());
  should_be(fmt::format("one of {}", fmt::join(names, ", ")));
  return 0;
}

void Filler::should_be(std::string_view wanted) { refuse(fmt::format("should be {}", wanted)); }

void Filler::refuse(std::string_view problem) {
  std::string path;
  for (const Open& outer : std::span{open_}.first(depth_)) {
    path += outer.item != nullptr
                ? fmt::format("[{}]", outer.items - 1)
                : fmt::format("{}{}", path.empty() ? "" : ".", outer.members.at(outer.member).name);
  }
  mismatch_ = fmt::format("{} {}", path, problem);
}

}  // namespace gmt::reports::json
