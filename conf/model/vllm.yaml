# Add model.name=, as it was given to `vllm serve`.
base_url: http://localhost:8000/v1
key_variable: VLLM_API_KEY
temperature: 0
# Small models can ramble until their context is full.
max_tokens: 2048
concurrency: 32
