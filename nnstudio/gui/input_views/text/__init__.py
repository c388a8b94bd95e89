"""The input view for text: a prompt, the next character, and generated text."""
