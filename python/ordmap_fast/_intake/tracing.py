"""Tensors that stand in for later values, while torch or JAX records a function."""

import sys
from typing import Any


def refuse_traced(values: Any, name: str) -> None:
    """Refuse a tensor of a trace. Our kernels run outside it, so it would keep their one result."""
    torch = sys.modules.get("torch")
    if torch is not None and _is_traced_by_torch(values, torch):
        raise TypeError(
            f"{name} is being traced or exported by torch, which cannot record this function and"
            " would keep the example's result for every input: return the logits from the module,"
            " and call the function on its output"
        )
    jax = sys.modules.get("jax")
    if jax is not None and isinstance(values, jax.core.Tracer):
        raise TypeError(
            f"{name} is being traced by JAX, as in jit, grad or vmap, and has no values yet: call"
            " this function on the output of the traced one, or through jax.pure_callback"
        )


def _is_traced_by_torch(values: Any, torch: Any) -> bool:
    if not isinstance(values, torch.Tensor):
        return isinstance(values, torch.fx.Proxy)
    # torch.compile runs what it cannot record as it is, so it needs no refusal.
    is_exporting = getattr(torch.compiler, "is_exporting", None)  # Older releases lack it.
    return torch.jit.is_tracing() or (is_exporting is not None and is_exporting())
