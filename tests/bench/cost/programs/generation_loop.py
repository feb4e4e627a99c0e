"""Greedy generation in eager mode. Its kernels are so short that the host's launches set the pace."""

import torch
import transformers
from pytorch_worker import serve

PROMPT_TOKENS, NEW_TOKENS = 128, 16
SHAPE = transformers.LlamaConfig(
    num_hidden_layers=12, hidden_size=1024, intermediate_size=2816, num_attention_heads=16
)

torch.manual_seed(0)
with torch.device("cuda"):
    model = transformers.LlamaForCausalLM(SHAPE).to(torch.float16).eval()
    prompt = torch.randint(SHAPE.vocab_size, (1, PROMPT_TOKENS))


def generate() -> int:
    # Random weights may choose the end token at any time, so the length is fixed from both sides.
    text = model.generate(
        prompt,
        do_sample=False,
        min_new_tokens=NEW_TOKENS,
        max_new_tokens=NEW_TOKENS,
        pad_token_id=SHAPE.eos_token_id,
    )
    return text.shape[1] - PROMPT_TOKENS


serve({"generate": generate}, first=generate)
