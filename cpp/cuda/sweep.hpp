// The sweep of one block on a GPU. Each thread takes a row: it loads it, turns it into masses,
// checks it, maps it, computes, and stores or adds. Then the block moves on to further rows.
//
// `Fixed` is written for each kernel by python/ordmap_fast/_backends/cuda/source.py. All that it
// says is a constant, so loops unroll, short rows stay in registers, and most branches here vanish.
#pragma once

#include "../statistics/all.hpp"
#include "../tile/calibration.hpp"
#include "sums.hpp"
#include "view.hpp"

namespace ordmap::ORDMAP_ISA {

// A block copies packed rows to shared memory in the order of their addresses, which is how memory
// is quickest, and does so while it works on the rows before.
class Staging {
    const Form& form;
    const View& source;
    const Word end;

  public:
    ORDMAP_INLINE Staging(const Form& form_, const View& source_, Word end_)
        : form(form_), source(source_), end(end_) {}

    ORDMAP_INLINE bool takes(Word first) const {
        return form.staged_pitch && source.is_aligned() && first + form.threads <= end;
    }

    ORDMAP_INLINE void start(Word first) const {
        if (!takes(first)) return;
        const unsigned row_bytes = form.width * form.packed_size, bytes = row_bytes * form.threads;
        const char* const from = source.start() + first * row_bytes + 16 * threadIdx.x;
#pragma unroll
        for (unsigned passed = 0; passed < bytes; passed += 16 * form.threads) {
            const unsigned at = passed + 16 * threadIdx.x;
            const unsigned padding = at / row_bytes * (form.staged_pitch - row_bytes);
            if (passed + 16 * form.threads <= bytes || at < bytes)
                start_copy(shared_memory + at + padding, from + passed);
        }
    }

    ORDMAP_INLINE const char* own_row() const {
        return shared_memory + threadIdx.x * form.staged_pitch;
    }
};

// Takes a row's numbers in scale order, and adds them up.
template <class Fixed, class P>
ORDMAP_INLINE void load(const Form& form, const Call& call, const char* row, Word step,
                        Tile<P>& tile) {
    RunningSum<P> total;
    tile.signs = 0;
    const auto take = [&](int j) {
        const int column = form.permuted ? call.wholes[j] : j;
        P value = Fixed::absent();
        if (column >= 0) value = read_as<typename P::Scalar>(form.source.type, row + column * step);
        total.add(j, tile.mass[j] = value);
        tile.signs |= signs_of(value);
    };
    if (form.memory == Memory::registers) {
#pragma unroll
        for (int j = 0; j < form.filled; ++j) take(j);
    } else {
#pragma unroll 16
        for (int j = 0; j < form.filled; ++j) take(j);
    }
    tile.total = total.value();
}

// Returns whether the row is bad.
template <class Fixed, class P>
ORDMAP_INLINE bool work_on(const Form& form, const Call& call, Word row, int label, Tile<P>& tile,
                           P* results, Sums<Fixed>& sums) {
    const View groups(form.groups, call), weights(form.weights, call);
    const int group = groups ? groups.index(groups.get<Word>(row)) : 0;
    const double weight = weights ? weights.get<double>(row) : 1;
    tile.label = label;
    Fixed::to_masses(tile);

    const bool missing = any(tile.missing), blank = missing || !any(tile.valid);
    const bool kept = !blank && label >= 0, ignored = label == ignored_label;
    const bool droppable = form.propagate && (missing || !blank) && label != unknown_label;
    if (kept ? !(weight >= 0 && weight < infinity) : !(ignored || droppable)) return true;
    if (group < 0) return true;

    const bool weighed = kept && weight > 0;
    if (form.tally_count ? weighed : !blank) {
        if (form.map >= 0) calibrate(tile, call.numbers + form.map);
        Fixed::each_step([&](const Stage& stage, auto statistic) ORDMAP_LAMBDA {
            Step step{};
            step.parameters = call.numbers + stage.parameters, step.outputs = stage.outputs;
            statistic(tile, step, results + stage.first);
        });
    } else {
        for (int i = 0; i < form.outputs; ++i) results[i] = 0;
    }

    if (form.tally_count) {
        P* const marks = results + form.outputs;
        marks[weighed_mark] = weighed, marks[kept_mark] = kept;
        marks[dropped_mark] = !kept && !ignored, marks[ignored_mark] = ignored;
        sums.add(row, group, kept ? weight : 0, results);
    } else {
        Fixed::each_step([&](const Stage& stage, auto) ORDMAP_LAMBDA {
            const View out(stage.out, call);
            char* const to = out.at(row);
            for (int i = 0; i < stage.outputs; ++i)
                out.set(to + i * out.column_step(), results[stage.first + i].v,
                        stage.labelled ? !kept : blank);
        });
    }
    return false;
}

template <class Fixed>
ORDMAP_INLINE void sweep_block(const Call& call) {
    using P = typename Fixed::P;
    const Form form = Fixed::form();
    Plan plan{};
    plan.classes = form.classes, plan.width = form.width, plan.in_order = true;
    plan.tie = form.tie, plan.slack = form.slack, plan.tolerance = form.tolerance;
    plan.repair = form.repair, plan.wants_log_mass = form.wants_log_mass;

    // Blocks that take turns read neighbouring memory. But groups often come in runs, and a thread
    // stays longer in one if its block has a stretch of its own.
    const Word threads = form.threads, thread = threadIdx.x;
    Word first = blockIdx.x * threads, stride = gridDim.x * threads, end = call.rows();
    if (form.groups.type != Type::none) {
        const Word stretch = (end + stride - 1) / stride * threads;
        first = blockIdx.x * stretch, stride = threads, end = lesser(first + stretch, end);
    }

    const View source(form.source, call), labels(form.labels, call);
    const auto code_of = [&](Word row) { return labels && row < end ? labels.get<Word>(row) : 0; };
    const Staging staging(form, source, end);
    staging.start(first);
    Word code = code_of(first + thread), after_bad = 0;
    double held[Fixed::form().held + 1];
    Sums<Fixed> sums(form, call, held);

    for (; first < end; first += stride) {
        P own[Fixed::form().memory == Memory::registers ? Fixed::form().pitch : 1];
        P* memory = own;
        if (form.memory == Memory::shared)
            memory = reinterpret_cast<P*>(shared_memory) + threadIdx.x * form.pitch;
        if (form.memory == Memory::global)
            memory = reinterpret_cast<P*>(call.workspace()) +
                     (blockIdx.x * threads + thread) * form.pitch;
        Tile<P> tile(plan, memory);

        const Word row = first + thread;
        if (staging.takes(first)) {
            finish_copies();
            __syncthreads();
            load<Fixed>(form, call, staging.own_row(), form.packed_size, tile);
            __syncthreads();
            staging.start(first + stride);
        } else if (row < end) {
            const Word step = form.packed_size ? form.packed_size : source.column_step();
            load<Fixed>(form, call, source.at(row), step, tile);
        } else {
            break;  // Only the last rows fail to fill a block.
        }
        const int label = labels ? labels.index(code) : 0;
        code = code_of(row + stride);
        if (work_on<Fixed>(form, call, row, label, tile, memory + form.tile_packs, sums))
            after_bad = greater(call.rows() - row, after_bad);
    }
    if (after_bad) atomicMax(call.verdict(), static_cast<unsigned long long>(after_bad));
    sums.finish();
}

}  // namespace ordmap::ORDMAP_ISA
