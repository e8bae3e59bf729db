"""A trace cannot record our functions, so it is refused and never keeps an example's result."""

import numpy as np
import pytest

import ordmap_fast as om

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")

EXAMPLE, LATER = torch.tensor([[9.0, 0, 0]]), torch.tensor([[0, 0, 9.0]])


class Deciding(torch.nn.Module):
    def forward(self, logits):
        return torch.as_tensor(om.ord_map(logits, kind="logits"))


@pytest.mark.parametrize(
    "record",
    [
        lambda module: torch.jit.trace(module, EXAMPLE),
        lambda module: torch.export.export(module, (EXAMPLE,)).module(),
        torch.fx.symbolic_trace,
    ],
    ids=["trace", "export", "fx"],
)
def test_torch_records_the_network_but_not_the_decision(record):
    with pytest.raises(TypeError, match="proba is being traced or exported by torch"):
        record(Deciding())
    network = record(torch.nn.LogSoftmax(-1))
    assert om.ord_map(network(LATER), kind="logits").tolist() == [2]


def test_traced_labels_are_refused_too():
    with pytest.raises(TypeError, match="y_true is being traced"):
        torch.jit.trace(lambda y: torch.as_tensor(om.crps(y, [[1, 0]])), torch.tensor([0]))


def test_jax_traces_are_refused_and_a_callback_serves():
    jax = pytest.importorskip("jax")

    def decide(logits):
        return om.ord_map(logits, kind="logits").astype(np.int32)

    for transform in (jax.jit, jax.vmap):
        with pytest.raises(TypeError, match=r"traced by JAX.*jax\.pure_callback"):
            transform(decide)(jax.numpy.asarray(EXAMPLE.numpy()))
    result = jax.ShapeDtypeStruct((1,), np.int32)
    compiled = jax.jit(lambda logits: jax.pure_callback(decide, result, logits))
    assert [compiled(logits.numpy()).item() for logits in (EXAMPLE, LATER)] == [0, 2]
