defaults:
  - openai
  - _self_

name: gpt-5.4
key_required: true
