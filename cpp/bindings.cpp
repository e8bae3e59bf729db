// ordmap_fast._core: the only file that knows of Python. Arrays are used as they are, never copied.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstring>
#include <limits>

#include "dispatch.hpp"
#include "threads.hpp"

namespace py = pybind11;

namespace ordmap {
namespace {

// Below this, getting the GIL back from a busy thread would take longer than the work.
constexpr double least_nanoseconds_without_gil = 20e3;
constexpr double least_nanoseconds_with_polling = 2e6;

void require(bool holds, const char* message) {
    if (!holds) throw py::value_error(message);
}

py::array as_array(py::handle object, const char* kinds, const char* message) {
    require(py::isinstance<py::array>(object), message);
    auto array = py::reinterpret_borrow<py::array>(object);
    const py::dtype type = array.dtype();
    const bool native = type.byteorder() != (PY_LITTLE_ENDIAN ? '>' : '<');
    const bool sized = array.itemsize() <= 8 && (type.kind() != 'f' || array.itemsize() >= 4);
    require(native && sized && std::strchr(kinds, type.kind()), message);
    return array;
}

Column as_column(const py::array& array, Index rows) {
    require(array.ndim() == 1 && array.shape(0) == rows,
            "a column must have an entry for each row");
    return {static_cast<const char*>(array.data()), array.strides(0)};
}

Output as_output(py::array out, Index outputs) {
    require(out.ndim() == 2 ? out.shape(1) == outputs : out.ndim() == 1 && outputs == 1,
            "out has the wrong shape");
    const char kind = out.dtype().kind();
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

Source as_source(py::handle source, Index rows, Index width, std::vector<Column>& columns) {
    const char* const message = "the source must be native float32 or float64";
    if (!py::isinstance<py::list>(source)) {
        const py::array matrix = as_array(source, "f", message);
        require(matrix.ndim() == 2 && matrix.shape(0) == rows && matrix.shape(1) == width,
                "the source has the wrong shape");
        return {rows,
                int(matrix.itemsize()),
                static_cast<const char*>(matrix.data()),
                matrix.strides(0),
                matrix.strides(1),
                nullptr};
    }
    int item_size = 0;
    for (const py::handle item : source) {
        const py::array column = as_array(item, "f", message);
        require(item_size == 0 || item_size == column.itemsize(), "the columns differ in type");
        item_size = int(column.itemsize());
        columns.push_back(as_column(column, rows));
    }
    require(Index(columns.size()) == width, "the source has the wrong number of columns");
    Index stride = columns.at(0).stride;
    for (const Column& column : columns)
        if (column.stride != stride) stride = 0;
    return {rows, item_size, nullptr, stride, 0, columns.data()};
}

Labels as_labels(py::handle codes, py::handle table, std::int64_t first, Index rows,
                 Index classes) {
    if (codes.is_none()) return {};
    const py::array array = as_array(codes, "i", "label codes must be native signed integers");
    Labels labels{as_column(array, rows), int(array.itemsize()), nullptr, classes, first};
    if (!table.is_none()) {
        using Table = py::array_t<std::int32_t, py::array::c_style>;
        require(py::isinstance<Table>(table), "the label table must be contiguous int32");
        const auto entries = py::reinterpret_borrow<Table>(table);
        labels.table = entries.data(), labels.size = entries.size();
    }
    return labels;
}

// A plan, the memory that it points to, and the build that runs it.
class Prepared {
    const Kernel* kernel = nullptr;
    std::string statistic, kind;
    py::array_t<double, py::array::c_style> parameters;
    py::array_t<std::int32_t, py::array::c_style> slots;
    std::vector<std::int32_t> reversed_slots;
    Plan plan;
    double row_nanoseconds;

  public:
    Prepared(py::handle given, py::array_t<std::int32_t, py::array::c_style> slots_,
             bool by_threshold, bool single_suffices, bool waits_for_memory,
             double row_nanoseconds_, const std::string& instruction_set)
        : statistic(py::str(given.attr("statistic"))),
          kind(py::str(given.attr("kind"))),
          parameters(given.attr("parameters")),
          slots(std::move(slots_)),
          plan{statistic.c_str(),
               kind.c_str(),
               parameters.data(),
               parameters.size(),
               given.attr("outputs").cast<Index>(),
               given.attr("class_count").cast<Index>(),
               slots.size(),
               slots.data(),
               given.attr("tie").cast<double>(),
               given.attr("slack").cast<double>(),
               given.attr("tolerance").cast<double>(),
               true,
               by_threshold,
               given.attr("repair").cast<bool>(),
               given.attr("propagate").cast<bool>(),
               single_suffices,
               waits_for_memory},
          row_nanoseconds(row_nanoseconds_) {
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

    Index run(py::handle source, py::handle out, int threads, py::handle codes, py::handle table,
              std::int64_t first) const {
        const py::array result = as_array(out, "fiub", "out must hold native numbers");
        const Output output = as_output(result, plan.outputs);
        const Index rows = result.shape(0);
        std::vector<Column> columns;
        Sweep sweep{plan, as_source(source, rows, plan.width, columns),
                    as_labels(codes, table, first, rows, plan.classes), output};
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

  private:
    static unsigned long main_thread() {
        return py::module_::import("threading")
            .attr("main_thread")()
            .attr("ident")
            .cast<unsigned long>();
    }
};

}  // namespace
}  // namespace ordmap

PYBIND11_MODULE(_core, module) {
    using ordmap::Prepared;
    module.def("instruction_sets", [] {
        py::list names;
        for (const auto& kernel : ordmap::usable_kernels()) names.append(kernel.first);
        return names;
    });
    py::class_<Prepared>(module, "Prepared")
        .def(py::init<py::handle, py::array_t<std::int32_t, py::array::c_style>, bool, bool, bool,
                      double, const std::string&>())
        .def("run", &Prepared::run);
}
