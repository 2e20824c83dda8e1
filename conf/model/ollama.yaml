# Add model.name=, as `ollama list` shows it.
base_url: http://localhost:11434/v1
key_variable: OLLAMA_API_KEY
temperature: 0
# Small models can ramble until their context is full.
max_tokens: 2048
concurrency: 2
