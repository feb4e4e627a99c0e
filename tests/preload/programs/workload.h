// A small use of the driver by direct calls, for both a program and an extension.
#pragma once

#include <cuda.h>

// Ends the process if a call failed.
void check(CUresult result);

// Makes the primary context of GPU 0 current.
void start_cuda();

// Loads a kernel named `step`.
CUfunction load_step();

// One thread, in the null stream.
CUresult launch_once(CUfunction kernel);

// Allocates 100 MiB, and launches `deep`, whose frame is 4,000 bytes, three times.
extern "C" void run_workload();
