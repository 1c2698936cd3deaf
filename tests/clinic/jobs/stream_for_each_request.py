"""Each request runs on a new stream, and each stream gets a cache of its own. The twin uses one stream."""

import torch
from parts import FIXED, Classifier, batch

model = Classifier(depth=2).eval()
streams = [torch.cuda.Stream() for _ in range(1 if FIXED else 8)]
with torch.no_grad():
    for request in range(48):
        with torch.cuda.stream(streams[request % len(streams)]):
            model(batch(8192)[0]).argmax(1).cpu()
