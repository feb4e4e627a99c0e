// What a program that runs for long does to a tracer, or has done to it.
#pragma once

// tables.cu
void leaks_until_refused();
void threads_leak_until_refused();
void many_stacks();
void many_ids();

// upsets.cu
void busy();
void timer_exit();
void timer_exit_on_thread();
void resets();
