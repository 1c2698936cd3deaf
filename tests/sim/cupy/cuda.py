hooks = {}


class MemoryHook:
    name = "MemoryHook"

    def __enter__(self):
        if hooks.setdefault(self.name, self) is not self:
            raise KeyError(self.name)

    def ignore(self, **facts):
        pass

    alloc_preprocess = alloc_postprocess = malloc_preprocess = malloc_postprocess = ignore
    free_preprocess = free_postprocess = ignore
