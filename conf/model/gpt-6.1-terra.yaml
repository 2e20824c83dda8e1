# No temperature is sent, as models that reason may reject one. model.temperature=0 sends it.
defaults:
  - openai
  - _self_

name: gpt-6.1-terra
key_required: true
temperature: null
