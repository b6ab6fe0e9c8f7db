"""Lets Triton's launch path and autotuner run with no GPU. Kernels are compiled, and a launch does nothing."""

from dataclasses import dataclass


@dataclass
class Tensor:
    dtype: object

    def data_ptr(self):
        return 4096

    def ptr_range(self):
        return 2**20


class NoGpu:
    """A driver, for `triton.runtime.driver.set_active`."""

    def __init__(self, target):
        self.target, self.utils = target, self

    def get_current_target(self):
        from triton.backends.compiler import GPUTarget

        return GPUTarget("hip", self.target, 64)

    def get_current_device(self):
        return self.target

    def get_current_stream(self, _device):
        return 0

    def get_device_properties(self, _device):
        return {"max_shared_mem": 2**20}

    def load_binary(self, *_):
        module, function, registers, spills, most_threads = None, 1, 0, 0, 1024
        return module, function, registers, spills, most_threads

    def launcher_cls(self, *_):
        return lambda *_: None
