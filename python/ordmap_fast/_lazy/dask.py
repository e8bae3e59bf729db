"""Dask arrays and frames: the local function, run lazily on each block of rows."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from .._engine.batches import Subtotal
from .._engine.keywords import Keywords
from .._engine.model import SOLE, Model
from .._engine.plausibility import judge
from .._engine.request import Recipe
from .._engine.sweep import Sweep
from ..extras import needs_extra
from . import function_name

with needs_extra("dask"):
    from dask.delayed import Delayed, delayed

    from .blocks import ArrayBlocks, Block, Blocks
    from .bound import BoundCall, Summarise, bound
    from .graph import Graph, in_block


def reduce_blocks(
    summarise: Summarise,
    y_true: Any,
    models: Mapping[Any, Model],
    columns: Mapping[str, Any],
    finish: Callable[[Any], Any] | None,
) -> Delayed:
    """Return the delayed ``finish(summarise(y_true, models, columns))``, from a sum over blocks."""
    call, blocks = bound(y_true, models, columns)
    meta = call.subtotal(summarise, call.no_rows)  # This refuses bad keywords at once.
    if meta.is_a_sample and isinstance(blocks, ArrayBlocks):
        blocks = blocks.in_row_order()
    return _added_up(summarise, call, blocks, blocks.graph(), meta, finish)


def map_rows(
    compute: Callable[..., Any],
    recipe: Recipe,
    arguments: tuple[Any, ...],
    y_true: Any,
    proba: Any,
    keywords: Keywords,
    names: list[Any] | None = None,
) -> Any:
    """Return what `compute` gives for every row, as Dask collections with the blocks of `proba`.

    `names` are those of an array's columns.
    """
    call, blocks = bound(y_true, {SOLE: Model(proba, keywords, names)}, {})
    arguments = deepcopy(arguments)  # The caller may change a list before it is computed.
    work = partial(call.subtotal, partial(_on_the_model, partial(compute, recipe, arguments)))
    meta, name = work(call.no_rows), function_name(recipe)
    verdict = None
    if meta.is_in_doubt:
        evidence = partial(_on_the_model, partial(_only_evidence, recipe, arguments))
        verdict = _verdict(evidence, call, blocks, meta)
    return blocks.map(partial(_results, work), meta.summary, name, verdict)


def _verdict(evidence: Summarise, call: BoundCall, blocks: Blocks, meta: Subtotal) -> Delayed:
    """Return what raises an error if the whole input shows a mix-up.

    An array's blocks serve this and the result from one reading. Every partition of a frame has to
    wait for the verdict, which therefore reads by itself, and only as far as it must.
    """
    if isinstance(blocks, ArrayBlocks):
        return _added_up(evidence, call, blocks, blocks.graph(optimize=False), meta, None)

    def judge_frame() -> None:
        graph = blocks.graph()
        first = graph.task("summarise", partial(_subtotal, call, evidence), graph.blocks[0], 0)
        if graph.delayed(first)[0].compute().is_in_doubt:
            _added_up(evidence, call, blocks, graph, meta, None).compute()

    return delayed(judge_frame)()


def _added_up(
    summarise: Summarise,
    call: BoundCall,
    blocks: Blocks,
    graph: Graph,
    meta: Subtotal,
    finish: Callable[[Any], Any] | None,
) -> Delayed:
    """Return the judged sum. `meta`, the subtotal of no rows, shows whether positions matter."""
    first_rows = blocks.first_rows(graph) if meta.needs_first_row else [0] * len(graph.blocks)
    work = partial(_subtotal, call, summarise)
    pairs = zip(graph.blocks, first_rows, strict=True)
    total = graph.sum([graph.task("summarise", work, *pair) for pair in pairs])
    result = graph.task("judge", call.judged, total)
    if finish is not None:
        result = graph.task("finish", finish, result)
    return graph.delayed(result)[0]


def _subtotal(call: BoundCall, summarise: Summarise, block: Block, first_row: int) -> Subtotal:
    with in_block(block.number):
        return call.subtotal(summarise, block.arguments, first_row)


def _on_the_model(
    function: Callable[..., Any], y_true: Any, models: Mapping[Any, Model], _: Mapping[str, Any]
) -> Any:
    return function(y_true, models[SOLE].proba, models[SOLE].keywords)


def _only_evidence(
    recipe: Recipe, arguments: tuple[Any, ...], y_true: Any, proba: Any, keywords: Keywords
) -> int:
    judge(Sweep(recipe, arguments, y_true, proba, keywords))
    return 0


def _results(work: Callable[..., Subtotal], rows: Mapping[str, Any]) -> Any:
    return work(rows).summary
