"""The C++ text of a kernel: its constants, around the headers of cpp/."""

import math
from pathlib import Path
from typing import Any

from .form import Array, Design

_PACKAGE = Path(__file__).parents[2]
# A wheel has the headers in the package, and a checkout beside it.
HEADERS = _PACKAGE / "cpp" if (_PACKAGE / "cpp").is_dir() else _PACKAGE.parents[1] / "cpp"

_TEXT = """#define ORDMAP_CUDA
#define ORDMAP_ISA cuda
#include "cuda/sweep.hpp"

namespace ordmap::cuda {{
struct Fixed {{
    using P = Pack<{scalar}>;
    ORDMAP_INLINE static constexpr Form form() {{
        Form form{{}};
        {form}
        return form;
    }}
    ORDMAP_INLINE static P absent() {{ return {absent}; }}
    ORDMAP_INLINE static void to_masses(Tile<P>& tile) {{ kinds::{kind}(tile); }}
    template <class Visit>
    ORDMAP_INLINE static void each_step(Visit visit) {{
        {steps}
    }}
    template <class Visit>
    ORDMAP_INLINE static void each_tally(const Call& call, Visit visit) {{
        {tallies}
    }}
}};

extern "C" __global__ void __launch_bounds__({threads}, 1)
sweep(const double* __restrict__ numbers, const int* __restrict__ wholes, {parameters}) {{
    const Word words[] = {{{words}}};
    sweep_block<Fixed>({{numbers, wholes, words}});
}}
}}
"""
_STEP = "visit(Stage{}, [](const Tile<P>& t, const Step& s, P* out) {{ cuda::{}(t, s, out); }});"
_TALLY = "{{ const Term terms[] = {}; visit(Adding{}, terms); }}"


def source_of(design: Design) -> str:
    """Return the text that defines the kernel ``sweep``."""
    form, lines = design.form, "\n        ".join
    tallies = ["each_tally_in_wholes(form(), call, visit);"]
    if form.memory == "registers":
        terms = (design.wholes[t.terms :][: 3 * t.term_count] for t in design.tallies)
        tallies = [
            _TALLY.format(_literal(own.reshape(-1, 3).tolist()), _literal(tally))
            for own, tally in zip(terms, design.tallies, strict=True)
        ]
    words = [f"w{index}" for index in range(design.word_count)]
    return _TEXT.format(
        scalar="float" if design.single else "double",
        form=lines(f"form.{name} = {_literal(value)};" for name, value in form._asdict().items()),
        absent="-infinity" if design.kind == "logits" else 0,
        kind=design.kind,
        steps=lines(_STEP.format(_literal(stage), name) for name, stage in design.steps),
        tallies=lines(tallies),
        threads=form.threads,
        parameters=", ".join(f"Word {word}" for word in words),
        words=", ".join(words),
    )


def _literal(value: Any) -> str:
    if isinstance(value, Array):
        return f"{{Type::{value.type.replace('bool', 'bool_')}, {_literal(value[1:])[1:]}"
    if isinstance(value, tuple | list):
        return f"{{{', '.join(map(_literal, value))}}}"
    if isinstance(value, float):
        return value.hex() if value < math.inf else "infinity"
    return f"Memory::{value}" if isinstance(value, str) else str(value).lower()
