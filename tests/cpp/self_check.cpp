// Runs every build of the kernel without Python, for sanitizers and emulators: each statistic and
// kind, in each layout, on buffers of the exact size, against plain scalar definitions.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <random>

#include "dispatch.hpp"
#include "threads.hpp"

namespace {

using namespace ordmap;
using Row = std::vector<double>;

Row running_sum(Row p) {
    std::partial_sum(p.begin(), p.end(), p.begin());
    return p;
}

// The squared error of the best rising fit, by the min-max formula.
double rising_error(const Row& p) {
    const Row sums = running_sum(p);
    double error = 0, fit = INFINITY;
    for (Index j = Index(p.size()) - 1; j >= 0; --j) {
        double level = 0;
        for (Index i = 0; i <= j; ++i)
            level = std::max(level, (sums[j] - sums[i] + p[i]) / double(j - i + 1));
        fit = std::min(fit, level);
        error += (p[j] - fit) * (p[j] - fit);
    }
    return error;
}

double deviation(const Row& p) {
    double least = INFINITY;
    for (Index s = 0; s < Index(p.size()); ++s)
        least = std::min(least, rising_error({p.begin(), p.begin() + s}) +
                                    rising_error({p.rbegin(), p.rend() - s}));
    return std::sqrt(least);
}

// The first output of a statistic, or NaN where it is only run.
double expected(const std::string& statistic, const Row& p, int label) {
    const Row below = running_sum(p);
    const auto sum = [&](auto term) {
        double total = 0;
        for (int j = 0; j < int(p.size()); ++j) total += term(j);
        return total;
    };
    if (statistic == "probabilities") return p[0];
    if (statistic == "quantile" || statistic == "summary")
        return sum([&](int j) { return below[j] < 0.5; });
    if (statistic == "mode") return double(std::max_element(p.begin(), p.end()) - p.begin());
    if (statistic == "crps")
        return sum([&](int j) { return 0.5 * std::pow(below[j] - (label <= j), 2); });
    if (statistic == "brier") return sum([&](int j) { return std::pow(p[j] - (label == j), 2); });
    if (statistic == "log_loss") return std::min(0.5, -std::log(p[label]));
    if (statistic == "entropy") return sum([&](int j) { return -0.5 * p[j] * std::log(p[j]); });
    if (statistic == "absolute_risk") return sum([&](int j) { return p[j] * j; });
    if (statistic == "squared_risk") return sum([&](int j) { return p[j] * j * j; });
    if (statistic == "zero_one_risk") return 1 - p[0];
    if (statistic == "risk") return 0.5;
    if (statistic == "unimodality_deviation") return deviation(p);
    return NAN;
}

double as_kind(const std::string& kind, const Row& p, Index j) {
    const double above = std::accumulate(p.begin() + j + 1, p.end(), 0.0);
    if (kind == "weights") return p[j] * 1e12;
    if (kind == "logits") return std::log(p[j]);
    if (kind == "cdf") return 1 - above;
    if (kind == "survival") return above;
    if (kind == "coral") return std::log(above / (1 - above));
    if (kind == "corn") return std::log(above / p[j]);
    return p[j];
}

struct Case {
    std::string statistic, kind;
    Index classes, rows;
};

constexpr Index distinct_rows = 7;

Index outputs_of(const Case& job) {
    const std::string& name = job.statistic;
    if (name == "summary") return 8;
    if (name == "shape_summary") return 4;
    const bool by_class = name == "probabilities" || name == "project_unimodal" ||
                          (name.find("risk") != name.npos && name != "least_risk");
    return by_class ? job.classes : 1;
}

// Returns how many rows are wrong. The last row but one is missing.
template <class T>
int check(const Kernel& kernel, const Case& job, const std::vector<Row>& p, const Row& right,
          bool by_rows, bool single) {
    const bool by_threshold = job.kind != "proba" && job.kind != "weights" && job.kind != "logits";
    const Index rows = job.rows, width = job.classes - by_threshold, outputs = outputs_of(job),
                size = sizeof(T);
    std::vector<T> x(rows * width), out(rows * outputs);
    std::vector<std::int16_t> labels(rows);
    for (Index r = 0; r < rows; ++r) {
        labels[r] = std::int16_t(r % distinct_rows % job.classes);
        for (Index c = 0; c < width; ++c) {
            const auto at = [&](Index row) -> T& {
                return x[by_rows ? row * width + c : c * rows + row];
            };
            at(r) = r < distinct_rows ? T(as_kind(job.kind, p[r], c)) : at(r - distinct_rows);
        }
    }
    if (rows > 1) x[by_rows ? (rows - 2) * width : rows - 2] = NAN;
    std::vector<std::int32_t> slots(width);
    std::iota(slots.begin(), slots.end(), 0);
    const Row parameters(job.classes * job.classes, 0.5);

    Sweep sweep{};
    Plan& plan = sweep.plan;
    plan.statistic = job.statistic.c_str(), plan.kind = job.kind.c_str();
    plan.parameters = parameters.data(), plan.parameter_count = Index(parameters.size());
    plan.outputs = outputs, plan.classes = job.classes, plan.width = width,
    plan.slots = slots.data();
    plan.tie = 1e-12, plan.tolerance = 0.01, plan.by_threshold = by_threshold;
    plan.in_order = plan.repair = plan.propagate = true, plan.single_suffices = single;
    plan.waits_for_memory = rows % 3 == 0;
    sweep.source = {rows,
                    int(size),
                    reinterpret_cast<char*>(x.data()),
                    by_rows ? width * size : size,
                    by_rows ? size : rows * size,
                    nullptr};
    sweep.labels = {{reinterpret_cast<char*>(labels.data()), 2}, 2, nullptr, job.classes, 0};
    sweep.output = {reinterpret_cast<char*>(out.data()),
                    by_rows ? outputs * size : size,
                    by_rows ? size : rows * size,
                    int(size),
                    true,
                    -7};
    // The cost is overstated for long inputs, so that threads start.
    if (run_in_threads(kernel, sweep, 2, rows > 200 ? 1e3 : 1, [] { return false; }) != no_bad_row)
        return 1;

    int wrong = 0;
    for (Index r = 0; r < rows; ++r) {
        const double found = out[by_rows ? r * outputs : r],
                     wanted = r == rows - 2 ? -7 : right[r % distinct_rows];
        wrong += std::isnan(found) ||
                 std::abs(found - wanted) > (size == 4 ? 1e-4 : 1e-11) * (1 + std::abs(wanted));
    }
    return wrong;
}

int check_everywhere(Case job) {
    std::mt19937 random(unsigned(job.classes));
    std::vector<Row> p(distinct_rows, Row(job.classes));
    Row right;
    for (Row& row : p) {
        for (double& mass : row) mass = 1e8 + double(random());
        const double total = running_sum(row).back();
        for (double& mass : row) mass /= total;
        right.push_back(expected(job.statistic, row, int(Index(right.size()) % job.classes)));
    }
    int failures = 0;
    for (const auto& [name, kernel] : usable_kernels())
        for (const Index rows : {1, 5, 32, 33, 136, 600})
            for (const bool by_rows : {true, false}) {
                job.rows = rows;
                const int wrong = check<double>(*kernel, job, p, right, by_rows, false) +
                                  check<float>(*kernel, job, p, right, by_rows, false) +
                                  check<float>(*kernel, job, p, right, by_rows, true);
                if (wrong)
                    std::printf("%s: %s of %s, K = %td, %td rows: %d wrong\n", name.c_str(),
                                job.statistic.c_str(), job.kind.c_str(), job.classes, rows, wrong);
                failures += wrong > 0;
            }
    return failures;
}

}  // namespace

int main() {
    int failures = 0;
    for (const Index classes : {2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 130}) {
        for (const char* statistic :
             {"quantile", "mode", "crps", "brier", "log_loss", "entropy", "is_unimodal",
              "unimodality_deviation", "project_unimodal", "probabilities", "nearest_to_mean",
              "least_risk", "risk", "zero_one_risk", "absolute_risk", "squared_risk",
              "shape_summary", "summary"})
            failures += check_everywhere({statistic, "proba", classes, 0});
        for (const char* kind : {"weights", "logits", "cdf", "survival", "coral", "corn"})
            for (const char* statistic : {"crps", "quantile"})
                failures += check_everywhere({statistic, kind, classes, 0});
    }
    for (const auto& kernel : usable_kernels()) std::printf("%s ", kernel.first.c_str());
    std::printf("checked: %d failures\n", failures);
    return failures > 0;
}
