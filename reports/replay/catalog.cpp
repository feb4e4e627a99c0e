#include "reports/replay/catalog.h"

#include "reports/symbols/demangle.h"

namespace gmt::reports {

void Catalog::add(recording::Stack stack) {
  for (const recording::Frame& frame : stack.frames) modules.check(frame.module);
  for (const recording::PythonFrame& frame : stack.python_frames) {
    texts.check(frame.function);
    texts.check(frame.file);
  }
  modules.check(stack.interpreter);
  stacks.add(std::move(stack));
}

void Catalog::add(recording::Shape shape) {
  static_cast<void>(texts.at(shape.name));
  shapes.add(shape);
}

void Catalog::add(recording::Activity activity) {
  static_cast<void>(texts.at(activity.name));
  activities.add(activity);
}

void Catalog::add(recording::Failure failure) {
  texts.check(failure.api);
  shapes.check(failure.shape);
  failures.add(failure);
}

void Catalog::add(recording::Device device) {
  const uint32_t ordinal = device.ordinal;
  devices[ordinal] = std::move(device);
}

void Catalog::check(const recording::Call& call) const {
  texts.check(call.api);
  texts.check(call.error);
  texts.check(call.range);
  stacks.check(call.stack);
  shapes.check(call.shape);
}

Text Catalog::text(Id id) const { return id == 0 ? std::nullopt : Text{texts.at(id).text}; }

std::string_view Catalog::api_of(const recording::Call& call) const {
  return call.api == 0 ? std::string_view{} : texts.at(call.api).text;
}

Id Catalog::kernel_of(const recording::Call& call) const {
  return call.shape == 0 ? 0 : shapes.at(call.shape).name;
}

Text Catalog::kernel_name(Id name) const {
  return name == 0 ? std::nullopt : Text{demangle(texts.at(name).text)};
}

GpuFacts Catalog::gpu(uint32_t ordinal) const {
  const auto device = devices.find(ordinal);
  return device == devices.end() ? GpuFacts{} : GpuFacts{device->second.attributes};
}

}  // namespace gmt::reports
