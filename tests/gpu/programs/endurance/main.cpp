#include "tests/gpu/programs/endurance/cases.h"
#include "tests/gpu/programs/subcommands.h"

int main(int argc, char** argv) {
  return run_subcommand(argc, argv,
                        {
                            {"leaks-until-refused", leaks_until_refused},
                            {"threads-leak-until-refused", threads_leak_until_refused},
                            {"many-stacks", many_stacks},
                            {"many-ids", many_ids},
                            {"busy", busy},
                            {"timer-exit", timer_exit},
                            {"timer-exit-on-thread", timer_exit_on_thread},
                            {"resets", resets},
                        });
}
