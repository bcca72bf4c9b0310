import time

import jax
import numpy as np

from streamids.evaluation.cpu_time import cpu_seconds


def test_compiling_is_left_out_and_other_work_is_not():
    def burn():
        until = time.process_time() + 0.3
        while time.process_time() < until:
            pass

    def slow_to_trace(value):
        burn()
        return jax.jit(jax.numpy.sin)(value)

    counted, spent = cpu_seconds(), time.process_time()
    jax.jit(slow_to_trace)(np.ones(3))
    burn()
    counted, spent = cpu_seconds() - counted, time.process_time() - spent
    assert 0.3 <= counted <= spent - 0.3
