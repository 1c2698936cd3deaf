"""A chat server keeps the KV cache of every session. The twin keeps the latest three."""

import torch
from parts import FIXED, llama, tokens


class Server:
    def __init__(self):
        self.model, self.sessions = llama(depth=2).eval(), {}

    @torch.inference_mode()
    def reply(self, session, prompt):
        output = self.model(prompt, logits_to_keep=1)
        for _ in range(3):
            output = self.model(output.logits.argmax(-1), past_key_values=output.past_key_values)
        self.sessions[session] = output.past_key_values
        if FIXED and len(self.sessions) > 3:
            del self.sessions[next(iter(self.sessions))]


server = Server()
for session in range(16):
    server.reply(session, tokens(1, 509))
