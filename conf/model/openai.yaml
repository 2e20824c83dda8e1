# OpenAI, or any compatible server. Add model.name=, and model.base_url= for another server.
base_url_variable: OPENAI_BASE_URL
key_variable: OPENAI_API_KEY
temperature: 0
