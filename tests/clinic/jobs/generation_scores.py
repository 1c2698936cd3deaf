"""A server logs what generate() returns, with each token's scores and the KV cache. The twin logs the text.

It runs on the CPU, since generate() reads values back, and the simulated GPU computes none.
"""

from parts import FIXED, llama, tokens

model = llama(width=64, depth=2, vocabulary=16384, device="cpu").eval()


def answer(prompt):
    return model.generate(
        prompt, min_new_tokens=8, max_new_tokens=8, do_sample=False, return_dict_in_generate=True, output_scores=True
    )


log = []
for length in (9, 20, 12, 5, 17, 24, 8, 14, 22, 6, 11, 19):
    prompt = tokens(2, length, "cpu")
    log.append(answer(prompt).sequences.tolist() if FIXED else answer(prompt))
