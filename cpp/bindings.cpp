// ordmap_fast._core: the only file that knows of Python. Arrays are used as they are, never copied.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstring>
#include <limits>

#include "dispatch.hpp"
#include "numbering.hpp"
#include "threads.hpp"

namespace py = pybind11;

namespace ordmap {
namespace {

// Below this, getting the GIL back from a busy thread would take longer than the work.
constexpr double least_nanoseconds_without_gil = 20e3;
constexpr double least_nanoseconds_with_polling = 2e6;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

void require(bool holds, const char* message) {
    if (!holds) throw py::value_error(message);
}

py::array as_array(py::handle object, const char* kinds, const char* message) {
    require(py::isinstance<py::array>(object), message);
    auto array = py::reinterpret_borrow<py::array>(object);
    const py::dtype type = array.dtype();
    const bool native = type.byteorder() != (PY_LITTLE_ENDIAN ? '>' : '<');
    const bool sized = array.itemsize() <= 8 && (type.kind() != 'V' || array.itemsize() == 2);
    require(native && sized && std::strchr(kinds, type.kind()), message);
    return array;
}

Column as_column(const py::array& array, Index rows) {
    require(array.ndim() == 1 && array.shape(0) == rows,
            "a column must have an entry for each row");
    return {static_cast<const char*>(array.data()), array.strides(0)};
}

Output as_output(py::handle given, Index rows, Index outputs) {
    py::array out = as_array(given, "fiub", "out must hold native numbers");
    require(out.ndim() == 2 ? out.shape(1) == outputs : out.ndim() == 1 && outputs == 1,
            "out has the wrong shape");
    const char kind = out.dtype().kind();
    require(out.shape(0) == rows && (kind != 'f' || out.itemsize() >= 4), "out does not fit");
    const double missing = kind == 'f'   ? std::numeric_limits<double>::quiet_NaN()
                           : kind == 'i' ? -1
                                         : 0;
    return {static_cast<char*>(out.mutable_data()),
            out.strides(0),
            out.ndim() == 2 ? out.strides(1) : 0,
            int(out.itemsize()),
            kind == 'f',
            missing};
}

// A matrix, a list of columns, or a tuple of a stack of matrices and the rows to pass over.
Source as_source(py::handle given, Index rows, Index width, std::vector<Column>& columns) {
    const char* const message = "the source must hold native floats";
    if (py::isinstance<py::list>(given)) {
        const py::dtype type = as_array(given[py::int_(0)], "fV", message).dtype();
        for (const py::handle item : given) {
            const py::array column = as_array(item, "fV", message);
            require(column.dtype().kind() == type.kind() && column.itemsize() == type.itemsize(),
                    "the columns differ in type");
            columns.push_back(as_column(column, rows));
        }
        require(Index(columns.size()) == width, "the source has the wrong number of columns");
        Index stride = columns[0].stride;
        for (const Column& column : columns)
            if (column.stride != stride) stride = 0;
        return {rows, int(type.itemsize()), nullptr, stride, 0, columns.data(), type.kind() == 'V'};
    }
    const int stacked = py::isinstance<py::tuple>(given);
    const py::array array =
        as_array(stacked ? PyTuple_GetItem(given.ptr(), 0) : given.ptr(), "fV", message);
    require(array.ndim() == 2 + stacked && array.shape(1 + stacked) == width,
            "the source has the wrong shape");
    Source source{rows,
                  int(array.itemsize()),
                  static_cast<const char*>(array.data()),
                  array.strides(stacked),
                  array.strides(1 + stacked),
                  nullptr,
                  array.dtype().kind() == 'V'};
    if (stacked) {
        source.run_length = array.shape(1), source.run_stride = array.strides(0);
        source.skipped = given[py::int_(1)].cast<Index>();
    }
    require(source.skipped >= 0 && source.skipped + rows <= array.size() / width,
            "the source has too few rows");
    return source;
}

// Without a table, there are `count` indices.
Codes as_codes(py::handle given, Index rows, Index count) {
    if (given.is_none()) return {};
    const auto [codes, table, first] =
        given.cast<std::tuple<py::handle, py::handle, std::int64_t>>();
    const py::array array = as_array(codes, "i", "codes must be native signed integers");
    Codes result{as_column(array, rows), int(array.itemsize()), nullptr, count, first};
    if (!table.is_none()) {
        require(py::isinstance<Array<std::int32_t>>(table), "a table must be contiguous int32");
        const auto entries = py::reinterpret_borrow<Array<std::int32_t>>(table);
        result.table = entries.data(), result.size = entries.size();
    }
    return result;
}

Table as_table(py::handle given, const Tally& tally, Index rows, Index groups) {
    if (py::isinstance<Array<std::int64_t>>(given)) {
        auto list = py::reinterpret_borrow<Array<std::int64_t>>(given);
        require(list.size() == rows, "a list of cells must have an entry for each row");
        return {nullptr, list.mutable_data()};
    }
    require(py::isinstance<Array<double>>(given), "sums must be contiguous float64");
    auto sums = py::reinterpret_borrow<Array<double>>(given);
    Index size = groups * tally.term_count;
    for (Index a = 0; a < tally.axis_count; ++a) size *= tally.axes[a].size;
    require(sums.size() == size, "a table has the wrong size");
    return {sums.mutable_data(), nullptr};
}

// A plan, the memory that it points to, and the build that runs it.
class Prepared {
    const Kernel* kernel = nullptr;
    py::list owned;
    std::vector<Step> steps;
    std::vector<Tally> tallies;
    std::vector<std::int32_t> reversed_slots;
    Plan plan{};
    double row_nanoseconds;

    template <class T>
    const T* keep(py::handle array) {
        const auto contiguous = array.cast<Array<T>>();
        owned.append(contiguous);
        return contiguous.data();
    }

    const char* keep_text(py::handle text) {
        const py::bytes bytes(text.cast<std::string>());
        owned.append(bytes);
        return PyBytes_AsString(bytes.ptr());
    }

  public:
    Prepared(py::handle given, bool single_suffices, bool waits_for_memory, double row_nanoseconds_,
             const std::string& instruction_set)
        : row_nanoseconds(row_nanoseconds_) {
        const py::object reading = given.attr("reading");
        plan.kind = keep_text(reading.attr("kind"));
        plan.classes = reading.attr("class_count").cast<Index>();
        plan.width = Index(py::len(reading.attr("slots")));
        plan.slots = keep<std::int32_t>(reading.attr("slots"));
        plan.tie = reading.attr("tie").cast<double>();
        plan.slack = given.attr("slack").cast<double>();
        plan.tolerance = reading.attr("tolerance").cast<double>();
        plan.in_order = true;
        plan.by_threshold = reading.attr("by_threshold").cast<bool>();
        plan.repair = reading.attr("repair").cast<bool>();
        plan.propagate = reading.attr("propagate").cast<bool>();
        if (!given.attr("map").is_none()) plan.map = keep<double>(given.attr("map"));
        plan.wants_log_mass = given.attr("wants_log_mass").cast<bool>();
        plan.single_suffices = single_suffices, plan.waits_for_memory = waits_for_memory;

        for (const py::handle step : given.attr("steps")) {
            const py::object statistic = step.attr("statistic"), numbers = step.attr("parameters");
            steps.push_back({keep_text(statistic.attr("name")), keep<double>(numbers),
                             Index(py::len(numbers)), step.attr("outputs").cast<Index>(),
                             statistic.attr("labelled").cast<bool>()});
            plan.outputs += steps.back().outputs;
        }
        for (const py::handle tally : given.attr("tallies")) {
            const py::object terms = tally.attr("terms");
            Tally& own = tallies.emplace_back();
            require(py::len(tally.attr("axes")) <= 2, "a tally has at most two axes");
            for (const py::handle axis : tally.attr("axes")) {
                const auto [result, scale, size] = axis.cast<std::tuple<Index, double, Index>>();
                own.axes[own.axis_count++] = {result, scale, size};
            }
            own.terms = reinterpret_cast<const Term*>(keep<std::int32_t>(terms));
            own.term_count = Index(py::len(terms));
        }
        require(!steps.empty() && steps.size() <= most_steps, "there are too many statistics");
        plan.steps = steps.data(), plan.step_count = Index(steps.size());
        plan.tallies = tallies.data(), plan.tally_count = Index(tallies.size());

        reversed_slots.assign(plan.slots, plan.slots + plan.width);
        std::reverse(reversed_slots.begin(), reversed_slots.end());
        static const auto kernels = usable_kernels();
        for (const auto& [name, build] : kernels)
            if (name == instruction_set) kernel = build;
        require(kernel != nullptr, "this processor lacks the instruction set");
        require(kernel->knows(plan), "unknown statistic or kind");
        for (Index c = 0; c < plan.width; ++c) {
            require(0 <= plan.slots[c] && plan.slots[c] < plan.classes, "a slot is not a class");
            plan.in_order &= plan.slots[c] == c;
        }
    }
    Prepared(const Prepared&) = delete;

    Index fill(Index rows, py::handle source, py::handle labels, const py::list& outs,
               int threads) const {
        require(outs.size() == steps.size(), "each statistic needs an output");
        Output outputs[most_steps];
        for (std::size_t s = 0; s < steps.size(); ++s)
            outputs[s] = as_output(outs[s], rows, steps[s].outputs);
        return run({plan, {}, {}, outputs, nullptr, {}, {}}, rows, source, labels, threads);
    }

    Index add(Index rows, py::handle source, py::handle labels, py::handle groups,
              Index group_count, py::handle weights, const py::list& tables) const {
        require(tables.size() == tallies.size() && !tallies.empty(), "each tally needs a table");
        std::vector<Table> own;
        for (const Tally& tally : tallies)
            own.push_back(as_table(tables[own.size()], tally, rows, group_count));
        Sweep sweep{plan, {}, {}, nullptr, own.data(), as_codes(groups, rows, group_count), {}};
        if (!weights.is_none()) {
            const py::array array = as_array(weights, "f", "weights must be native float64");
            require(array.itemsize() == 8, "weights must be native float64");
            sweep.weights = as_column(array, rows);
        }
        return run(sweep, rows, source, labels, 1);
    }

  private:
    Index run(Sweep sweep, Index rows, py::handle source, py::handle labels, int threads) const {
        std::vector<Column> columns;
        sweep.source = as_source(source, rows, plan.width, columns);
        sweep.labels = as_codes(labels, rows, plan.classes);
        if (sweep.source.column_stride == -sweep.source.item_size) {
            // Rows that run backwards are contiguous ones with their columns in another order.
            sweep.source.data += (plan.width - 1) * sweep.source.column_stride;
            sweep.source.column_stride = sweep.source.item_size;
            sweep.plan.slots = reversed_slots.data(), sweep.plan.in_order = false;
        }
        const double nanoseconds = double(rows) * row_nanoseconds;
        if (nanoseconds < least_nanoseconds_without_gil)
            return kernel->run(sweep, 0, rows, Workspace(kernel->workspace_bytes(plan)).get());

        // Only the main thread sees signals: no other need fight for the GIL to learn that.
        const bool sees_signals = nanoseconds > least_nanoseconds_with_polling &&
                                  PyThread_get_thread_ident() == main_thread();
        bool interrupted = false;
        Index bad;
        {
            const py::gil_scoped_release released;
            bad = run_in_threads(*kernel, sweep, threads, row_nanoseconds, [&] {
                if (!sees_signals) return false;
                const py::gil_scoped_acquire held;
                return interrupted = PyErr_CheckSignals() != 0;
            });
        }
        if (interrupted) throw py::error_already_set();
        return bad;
    }

    static unsigned long main_thread() {
        return py::module_::import("threading")
            .attr("main_thread")()
            .attr("ident")
            .cast<unsigned long>();
    }
};

// Returns the first row of each distinct value, and each row's place among those.
py::tuple number(const py::array& values) {
    require(values.ndim() == 1 && !values.dtype().attr("hasobject").cast<bool>(),
            "only a column of plain bytes can be numbered");
    Array<std::int32_t> codes(values.size());
    std::int32_t* const to = codes.mutable_data();
    const Column column = as_column(values, values.size());
    const Index rows = values.size(), size = values.itemsize();
    std::vector<Index> firsts;
    {
        const py::gil_scoped_release released;
        firsts = number_distinct(column, rows, size, to);
    }
    return py::make_tuple(Array<Index>(Index(firsts.size()), firsts.data()), codes);
}

}  // namespace
}  // namespace ordmap

PYBIND11_MODULE(_core, module) {
    using ordmap::Prepared;
    module.def("instruction_sets", [] {
        py::list names;
        for (const auto& kernel : ordmap::usable_kernels()) names.append(kernel.first);
        return names;
    });
    module.def("number", &ordmap::number);
    py::class_<Prepared>(module, "Prepared")
        .def(py::init<py::handle, bool, bool, double, const std::string&>())
        .def("fill", &Prepared::fill)
        .def("add", &Prepared::add);
}
