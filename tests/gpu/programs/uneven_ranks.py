"""Data-parallel training under torchrun. Rank 2 has a larger batch, and each rank leaves its own peak."""

from pathlib import Path

import torch
import torch.distributed

WIDTH = 2048

torch.distributed.init_process_group("gloo")  # NCCL refuses two ranks on one GPU.
rank = torch.distributed.get_rank()
layers = [layer for _ in range(4) for layer in (torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU())]
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers).cuda())
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(3):
    batch = torch.randn(16384 if rank == 2 else 2048, WIDTH, device="cuda")
    model(batch).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
torch.cuda.synchronize()
Path(f"peak-{rank}").write_text(str(torch.cuda.max_memory_allocated()))
torch.distributed.destroy_process_group()
