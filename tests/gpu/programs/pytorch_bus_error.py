"""Works through a DataLoader with faulthandler on, and then has a bus error of its own."""

import faulthandler
import mmap
import resource
import tempfile

import protocol
import torch

ITEMS = 5000
BATCH = 10


def own_bus_error():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryFile(dir=".") as file:
        file.truncate(mmap.PAGESIZE)
        mapping = mmap.mmap(file.fileno(), mmap.PAGESIZE)
        file.truncate(0)
        mapping[0] = 1


protocol.start()
total = torch.zeros((), dtype=torch.int64, device="cuda")
faulthandler.enable()  # After CUDA has started, so that it would replace a handler of the tracer's.
for step, batch in enumerate(torch.utils.data.DataLoader(range(ITEMS), BATCH, num_workers=2)):
    total += batch.cuda().sum()
    if step == ITEMS // BATCH // 2:
        protocol.checkpoint("working")
    torch.empty(32 << 20, dtype=torch.uint8, device="cuda")
    torch.cuda.empty_cache()
protocol.result("total", total.item())
own_bus_error()
