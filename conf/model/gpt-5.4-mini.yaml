defaults:
  - openai
  - _self_

name: gpt-5.4-mini
key_required: true
