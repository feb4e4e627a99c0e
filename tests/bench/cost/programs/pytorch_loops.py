"""PyTorch's twin of loops.cu: one small operation, and a training step."""

import torch
from pytorch_worker import serve

LAYERS, WIDTH, HEADS, SEQUENCES, TOKENS = 12, 1024, 16, 16, 1024
OPS_PER_BATCH = 100

torch.manual_seed(0)
with torch.device("cuda"):
    layer = torch.nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, dropout=0, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, LAYERS)
    inputs = torch.randn(SEQUENCES, TOKENS, WIDTH)
    small = torch.zeros(1024)
# A rate of zero keeps the numbers, and so the power that the GPU draws, the same in every process.
optimizer = torch.optim.AdamW(model.parameters(), lr=0, fused=True)


def eager() -> int:
    for _ in range(OPS_PER_BATCH):
        torch.add(small, small)
    return OPS_PER_BATCH


def step(sequences: int = SEQUENCES) -> int:
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(inputs[:sequences]).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return 1


serve({"eager": eager, "step": step}, first=lambda: step(sequences=1))
