// Runs a command, and ends standard error with its seconds and its peak memory in KiB. A child's peak starts
// from that of its parent, so the parent must be as small as this one.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fprintf(stderr, "usage: %s PROGRAM [ARGUMENT...]\n", argv[0]);
    return 2;
  }
  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  int status = 0;
  rusage usage{};
  if (posix_spawn(&child, argv[1], nullptr, nullptr, argv + 1, environ) != 0 ||
      wait4(child, &status, 0, &usage) != child) {
    std::fprintf(stderr, "%s: cannot run %s\n", argv[0], argv[1]);
    return 1;
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::fprintf(stderr, "\n%f %ld\n", time.count(), usage.ru_maxrss);
  return status == 0 ? 0 : 1;
}
