"""Failures that are made on purpose are told from real ones by what followed them."""

import ctypes
import os
import shutil
import threading

import pytest

from preload.figures import GIB, MIB, pick

NO_BINARY = "CUDA_ERROR_NO_BINARY_FOR_GPU"


def failures(run):
    return pick(run.process["failed_calls"], "call", "count", "excuse")


def on_thread(work, *arguments):
    thread = threading.Thread(target=work, args=arguments)
    thread.start()
    thread.join()


def allocate_as_the_runtime_does(cuda):
    if cuda.result_of_making("cuMemAlloc_v2", MIB) == 201:
        cuda.use_gpu(0)
        cuda.cuMemFree_v2(cuda.allocate(MIB))


def allocate_without_context(cuda):
    cuda.result_of_making("cuMemAlloc_v2", MIB)
    cuda.make("cuDeviceGetCount")


@pytest.mark.parametrize("cap", [None, "256KiB"])
def test_threads_that_bind_a_context_after_their_first_call_are_only_in_the_full_report(trace, cap):
    def program(cuda):
        for _ in range(40):
            on_thread(allocate_as_the_runtime_does, cuda)
        for _ in range(3000 if cap else 0):
            cuda.cuMemFree_v2(cuda.allocate(4 * MIB))

    run = trace(program, GPUMEMTRACE_MAX_SIZE=cap)
    assert (failures(run), run.findings) == ([("cuMemAlloc", 40, "got_context")], [])
    assert "failed call" not in run.screen()
    assert "then got a context" in run.screen("--full")


def test_one_thread_that_never_gets_a_context_is_found_among_many_that_do(trace):
    def program(cuda):
        for work in [allocate_as_the_runtime_does] * 30 + [allocate_without_context]:
            on_thread(work, cuda)
        on_thread(allocate_as_the_runtime_does, cuda)

    run = trace(program)
    assert failures(run) == [("cuMemAlloc", 31, "got_context"), ("cuMemAlloc", 1, None)]
    assert run.findings == ["call-failed"]
    assert "allocate_without_context" in [
        frame["function"] for frame in run.process["failed_calls"][1]["stack"]
    ]
    assert "1 kind of failed call" in run.screen()


def test_launch_that_is_made_again_with_a_context_did_not_fail(trace):
    def launch(cuda, kernel):
        cuda.try_launch(kernel)
        cuda.use_gpu(0)
        cuda.launch(kernel)

    run = trace(lambda cuda: on_thread(launch, cuda, cuda.function("step")))
    assert (failures(run), run.findings) == ([("cuLaunchKernel", 1, "got_context")], [])


def test_context_that_is_destroyed_twice_is_not_excused_by_the_threads_own(trace):
    def program(cuda):
        cuda.allocate(MIB)
        context = cuda.make("cuCtxCreate_v2", 0, 0)
        cuda.cuCtxDestroy_v2(context)
        cuda.result_of("cuCtxDestroy_v2", context)
        cuda.use_gpu(0)

    run = trace(program)
    assert (failures(run), run.findings) == ([("cuCtxDestroy", 1, None)], ["call-failed"])


def test_context_that_does_not_fit_is_the_one_finding(trace):
    def program(cuda):
        cuda.cuInit(0)
        cuda.result_of_making("cuMemAlloc_v2", MIB)
        cuda.result_of_making("cuDevicePrimaryCtxRetain", 0)

    run = trace(program, start=False, FAKE_NEIGHBOUR_BYTES=80 * GIB - 200 * MIB)
    assert run.findings == ["out-of-memory"]


def test_kill_between_a_failure_and_its_remedy_raises_no_alarm(trace):
    def request(cuda, is_last):
        cuda.result_of_making("cuMemAlloc_v2", MIB)
        if is_last:
            os.kill(os.getpid(), 9)
        cuda.use_gpu(0)

    def program(cuda):
        cuda.allocate(MIB)
        for number in range(3):
            on_thread(request, cuda, number == 2)

    run = trace(program, status=-9)
    assert (failures(run), run.findings) == ([("cuMemAlloc", 3, "got_context")], [])


def test_lack_of_memory_that_a_retry_got_over_is_not_on_the_first_screen(trace):
    def program(cuda):
        cached = cuda.allocate(50 * GIB)
        cuda.result_of_making("cuMemAlloc_v2", 40 * GIB)
        cuda.cuMemFree_v2(cached)
        cuda.allocate(40 * GIB)

    run = trace(program)
    assert (failures(run), run.findings) == ([("cuMemAlloc", 1, "retried")], [])
    assert "failed call" not in run.screen()


@pytest.mark.parametrize(
    ("falls_back", "excuse", "findings"), [(True, "retried", []), (False, None, ["call-failed"])]
)
def test_module_for_another_gpu_is_excused_if_another_is_loaded_in_its_place(
    trace, falls_back, excuse, findings
):
    def program(cuda):
        kernel = cuda.function("earlier")
        cuda.result_of_making("cuModuleLoadData", b"step foreign=1")
        cuda.launch(cuda.function("step") if falls_back else kernel)

    run = trace(program)
    assert (failures(run), run.findings) == ([("cuModuleLoadData", 1, excuse)], findings)


@pytest.fixture
def probe(trace, tree, tmp_path_factory):
    """Has a library of the given name call its functions, each for a kernel, and then launches another."""

    def run(name, *calls, status=0):
        path = str(
            shutil.copy(tree.program("preload/libkernel-prober.so"), tmp_path_factory.mktemp("l") / name)
        )

        def program(cuda):
            image = b"plain code=8388608\nfp8 foreign=1"
            library = ctypes.c_uint64(cuda.make("cuLibraryLoadData", image, None, None, 0, None, None, 0))
            for function, kernel in calls:
                ctypes.CDLL(path)[function](library, kernel)
            cuda.launch(cuda.function("step"))
            ctypes.CDLL(None).exit(status)

        return trace(program, status=status)

    return run


ASK_PLAIN, ASK_FOREIGN = ("ask_about", b"plain"), ("ask_about", b"fp8")
LAUNCH_FOREIGN = ("try_to_launch", b"fp8")


@pytest.mark.parametrize(("name", "status"), [("libnccl.so.2", 0), ("libnccl.so.2", 1), ("libsolver.so", 0)])
def test_library_that_asks_about_a_kernel_and_does_without_it_raises_nothing(probe, name, status):
    run = probe(name, ASK_PLAIN, ASK_FOREIGN, ASK_FOREIGN, status=status)
    assert (failures(run), run.findings) == ([("cuLibraryGetKernel", 2, "other_code_ran")], [])
    assert "failed call" not in run.screen()


@pytest.mark.parametrize("name", ["libnccl.so.2", "libsolver.so"])
def test_library_with_no_code_for_the_gpu_is_a_finding_if_the_program_fails(probe, name):
    run = probe(name, ASK_FOREIGN, status=1)
    assert (failures(run), run.findings) == ([("cuLibraryGetKernel", 1, None)], ["call-failed"])


def test_launch_of_a_kernel_with_no_code_is_a_finding_also_after_many_questions(probe):
    run = probe("libnccl.so.2", ASK_PLAIN, *[ASK_FOREIGN] * 20, LAUNCH_FOREIGN)
    assert pick(run.process["failed_calls"], "runtime_call", "error", "count", "excuse") == [
        ("cudaFuncGetAttributes", NO_BINARY, 20, "other_code_ran"),
        ("cudaLaunchKernel", NO_BINARY, 1, None),
    ]
    assert run.findings == ["call-failed"]
