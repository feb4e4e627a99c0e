// An allocator with one lock. A thread that would wait for itself for ever aborts instead.
#include "tests/preload/programs/locking_malloc.h"

#include <pthread.h>

#include <csignal>
#include <cstdlib>

#include "tests/preload/programs/libc_malloc.h"

namespace {

constinit pthread_mutex_t heap_mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

struct Locked {
  Locked() {
    if (pthread_mutex_lock(&heap_mutex) != 0) std::abort();
  }
  ~Locked() { pthread_mutex_unlock(&heap_mutex); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
};

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
extern "C" {

void* malloc(size_t bytes) noexcept {
  const Locked locked;
  if (bytes == kBytesThatRaiseAlarm) std::raise(SIGALRM);
  return libc_malloc(bytes);
}

void* calloc(size_t count, size_t bytes) noexcept {
  const Locked locked;
  return libc_calloc(count, bytes);
}

void* realloc(void* block, size_t bytes) noexcept {
  const Locked locked;
  return libc_realloc(block, bytes);
}

void free(void* block) noexcept {
  if (block == nullptr) return;
  const Locked locked;
  libc_free(block);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
