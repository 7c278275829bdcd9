"""Calls each kind of op on real arrays."""

import numpy as np

import rlxops as rx


def main() -> None:
    print(f"rlxops on {rx.cpu.isa()} with {rx.cpu.threads()} threads")
    gelu = rx.Activation.GELU
    print(f"gelu has the ids {gelu.opcode_relu_first} and {gelu.opcode_gelu_first}, by scheme\n")

    x = np.array([-9, -1, 0, 0.5, 3], np.float32)
    print("x             ", x)
    print("gelu(x)       ", rx.gelu(x))
    print("its derivative", rx.unary_backward(gelu, x, 1.0))
    print("x < 0         ", rx.lt(x, 0))

    images = np.random.default_rng(0).standard_normal((8, 64, 112, 112), np.float32)
    bias = np.linspace(-1, 1, 64, dtype=np.float32).reshape(64, 1, 1)
    pooled = rx.pool_max(rx.silu(rx.add(images, bias)), 3, stride=2, padding=1)
    print(f"\npool_max(silu(images + bias)): {images.shape} to {pooled.shape}")
    print("mean of the first channels:", rx.reduce_mean(pooled, axis=(0, 2, 3))[:4])


if __name__ == "__main__":
    main()
