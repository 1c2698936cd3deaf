"""A service in which two holders keep results of one line. Name `sessions` or `errors` to mend that one."""

import json
import sys

import torch

model = torch.nn.Linear(512, 512, device="cuda").eval()
sessions, errors = {}, []


def handle(number):
    with torch.inference_mode():
        hidden = model(torch.ones(1024, 512, device="cuda"))
    if number % 3 == 0:
        raise ValueError(number)
    sessions[number] = hidden.detach().cpu() if "sessions" in sys.argv else hidden


for request in range(90):
    try:
        handle(request)
    except ValueError as error:
        errors.append(str(error) if "errors" in sys.argv else error)
print(json.dumps({"peak": torch.cuda.max_memory_allocated()}))
