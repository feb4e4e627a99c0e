#include "interpose/driver/hooks.h"

namespace gmt::interpose {

void watch(DriverCall& call) {
  if (call.session().devices.any_polled()) call.watch();
}

recording::Call& acquire(DriverCall& call, recording::Resource resource, const uint64_t* handle,
                         uint64_t bytes) {
  recording::Call& record = call.describe(recording::Action::kAcquire, resource);
  record.bytes = bytes;
  if (call.forward()) record.handle = *handle;
  return record;
}

}  // namespace gmt::interpose
