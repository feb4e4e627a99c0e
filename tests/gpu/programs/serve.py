"""A worker that answers requests and then rests. As rank 1 it keeps every answer."""

import os
import time

import protocol
import torch

protocol.start()
weights = torch.randn(4096, 4096, device="cuda")
kept = []
for _ in range(100):
    answer = torch.randn(512, 4096, device="cuda") @ weights  # Kept.
    if os.environ["RANK"] == "1":
        kept.append(answer)
    answer.sum().item()
    time.sleep(0.05)
protocol.witness("reserved", torch.cuda.memory_reserved())
protocol.checkpoint("served")
