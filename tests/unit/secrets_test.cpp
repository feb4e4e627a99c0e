#include "tracer/process/secrets.h"

#include <gtest/gtest.h>

namespace gmt::tracer {
namespace {

using Words = std::vector<std::string>;

std::string masked(const std::string& argument) { return mask_secrets(Words{argument}).at(0); }

TEST(Secrets, TheArgumentAfterASecretFlagIsMasked) {
  EXPECT_EQ(mask_secrets({"vllm", "serve", "--api-key", "abc", "--port", "8000"}),
            (Words{"vllm", "serve", "--api-key", "***", "--port", "8000"}));
  EXPECT_EQ(mask_secrets({"--hf_token", "YWJj==", "-password", "-two words", "data"}),
            (Words{"--hf_token", "***", "-password", "***", "data"}));
}

TEST(Secrets, TheValueOfASecretAssignmentIsMasked) {
  EXPECT_EQ(masked("--token=a=b c"), "--token=***");
  EXPECT_EQ(masked("AWS_SECRET_ACCESS_KEY=abc/def"), "AWS_SECRET_ACCESS_KEY=***");
  EXPECT_EQ(masked("+logger.wandb.apiKey=abc"), "+logger.wandb.apiKey=***");
  EXPECT_EQ(masked("--env=HF_TOKEN=abc"), "--env=HF_TOKEN=***");
}

TEST(Secrets, CredentialsInAUrlAreMasked) {
  EXPECT_EQ(masked("--db=postgresql://me:p@ss@db.example:5432/runs"),
            "--db=postgresql://***@db.example:5432/runs");
  EXPECT_EQ(masked("https://s3.example/w.pt?X-Amz-Signature=abc&X-Amz-Expires=60"),
            "https://s3.example/w.pt?X-Amz-Signature=***&X-Amz-Expires=60");
}

TEST(Secrets, AWellKnownKeyIsMaskedUnderAnyName) {
  const std::string body(30, 'X');
  EXPECT_EQ(masked("hf_" + body), "***");
  EXPECT_EQ(masked("--login=sk-" + body), "--login=***");
  EXPECT_EQ(masked("login('ghp_" + body + "')"), "login('***')");
}

TEST(Secrets, ACommandLineOrJsonInsideAnArgumentIsMasked) {
  EXPECT_EQ(masked("cd x; HF_TOKEN=abc python a.py --password 'two words' --lr 3"),
            "cd x; HF_TOKEN=*** python a.py --password '***' --lr 3");
  EXPECT_EQ(masked(R"({"api_key": "a b", "max_tokens": 5})"), R"({"api_key": "***", "max_tokens": 5})");
}

TEST(Secrets, AQuotedValueIsMaskedWholeWhateverItStartsWith) {
  EXPECT_EQ(masked("a.py --password '(two words' --lr 3"), "a.py --password '***' --lr 3");
  EXPECT_EQ(masked(R"({"token": "", "model": "gpt2"})"), R"({"token": "", "model": "gpt2"})");
}

TEST(Secrets, AnAuthorizationHeaderKeepsOnlyItsScheme) {
  for (const std::string scheme : {"Bearer", "bearer", "Basic", "Token", "token"}) {
    EXPECT_EQ(masked("Authorization: " + scheme + " YWJj=="), "Authorization: " + scheme + " ***");
  }
  EXPECT_EQ(masked("Authorization: abc"), "Authorization: ***");
}

TEST(Secrets, OrdinaryCommandLinesAreUnchanged) {
  const std::vector<Words> lines{
      {"torchrun", "--nproc_per_node=8", "--rdzv_endpoint=node1:29500", "train.py", "--lr", "3e-4"},
      {"serve", "--max-tokens", "512", "--tokenizer", "gpt2", "--max_num_batched_tokens=4096"},
      {"train.py", "--use_auth_token", "--fp16", "--token="},
      {"app", "--monkey", "1", "--bypass", "2", "--key-length", "3", "--path", "/data/token"},
      {"hf_transfer_benchmark_script.py", "sk-learn", "hf_Models2024/checkpoint-1000"},
      {"--model=https://hub.example/org/model@main", "git@host.example:org/repo.git", ""},
      {"--prompt", "the secret of a Basic token is a key ingredient"},
      {"bash", "-c", "train.py --use_auth_token --fp16"},
  };
  for (const Words& line : lines) EXPECT_EQ(mask_secrets(line), line);
}

TEST(Secrets, AVariableIsMaskedByItsNameOrItsContent) {
  EXPECT_EQ(mask_secrets("NCCL_AUTH_TOKEN", "abc"), "***");
  EXPECT_EQ(mask_secrets("TRITON_REMOTE_CACHE", "redis://:abc@cache.example"), "redis://***@cache.example");
  EXPECT_EQ(mask_secrets("PYTORCH_CUDA_ALLOC_CONF", "max_split_size_mb:128,expandable_segments:True"),
            "max_split_size_mb:128,expandable_segments:True");
}

}  // namespace
}  // namespace gmt::tracer
