# llama-server accepts any name, so model.name= only labels the results.
base_url: http://localhost:8080/v1
key_variable: LLAMA_API_KEY
temperature: 0
# Small models can ramble until their context is full.
max_tokens: 2048
concurrency: 2
