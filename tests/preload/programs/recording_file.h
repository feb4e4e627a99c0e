// What a log rotation does to the recording in the current folder.
#pragma once

#include <glob.h>
#include <unistd.h>

#include <cstdlib>

// Does nothing in an untraced program.
inline void resize_recording(off_t bytes) {
  glob_t found{};
  if (glob("*.gmt", 0, nullptr, &found) == 0 && truncate(found.gl_pathv[0], bytes) != 0) std::abort();
  globfree(&found);
}
