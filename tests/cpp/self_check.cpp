// Runs every build of the kernel without Python, for sanitizers and emulators: each statistic and
// kind, in each layout, on buffers of the exact size, against plain scalar definitions.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <random>

#include "dispatch.hpp"
#include "numbering.hpp"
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
    if (statistic == "probabilities" || statistic == "shares" || statistic == "cumulative")
        return p[0];
    if (statistic == "stretched_cumulative") return std::min({4 * p[0], 0.75 + p[0], 1.5});
    if (statistic == "label") return label;
    if (statistic == "mean") return sum([&](int j) { return p[j] * j; });
    if (statistic == "exceedance") return 1;
    if (statistic == "quantile" || statistic == "rules" || statistic == "interval")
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
    if (name == "rules" || name == "interval_fit" || name == "pit") return 3;
    if (name == "interval" || name == "median_gain") return 2;
    if (name.find("cumulative") != name.npos) return job.classes - 1;
    const bool by_class = name == "probabilities" || name == "shares" ||
                          name == "project_unimodal" ||
                          (name.find("risk") != name.npos && name != "least_risk");
    return by_class ? job.classes : 1;
}

Row parameters_of(const Case& job) {
    if (job.statistic == "stretched_cumulative") return {2, 0, 4, 1, 0.25, 1, 0.5};
    const std::string& name = job.statistic;
    if (name == "risk" || name == "least_risk") return Row(job.classes * job.classes, 0.5);
    if (name == "crps") return Row(job.classes - 1, 0.5);
    if (name == "exceedance") return {0};
    if (name != "variance" && name.find("mean") == name.npos && name.find("_risk") == name.npos)
        return {0.5};
    Row values(job.classes);
    std::iota(values.begin(), values.end(), 0);
    return values;
}

// Adds a sweep's scores in each way there is, and returns how many totals differ from `scores`'.
template <class T>
int check_sums(const Kernel& kernel, Sweep sweep, const std::vector<T>& scores) {
    const Index rows = sweep.source.rows;
    const Term terms[] = {{1, 0, -1}, {2, 0, 0}, {0, 0, -1}, {0, 1 + dropped_mark, -1}, {1, 0, -1}},
               count{1, 1 + kept_mark, -1};
    const Tally tallies[] = {
        {{}, 0, terms, 5}, {{{0, 2, 4}}, 1, &count, 1}, {{{0, 2, 4}}, 1, &count, 1}};
    std::vector<std::int8_t> codes(rows, 1);
    const Row weights(rows, 1);
    sweep.plan.tallies = tallies, sweep.plan.tally_count = 3, sweep.outputs = nullptr;
    const double dropped = rows > 1,
                 total = std::accumulate(scores.begin(), scores.end(), 7 * dropped);
    int wrong = 0;
    for (const Index groups : {1, 2}) {
        Row sums(5 * groups), bins(4 * groups);
        std::vector<std::int64_t> list(rows, -2);
        const Table tables[] = {
            {sums.data(), nullptr}, {bins.data(), nullptr}, {nullptr, list.data()}};
        sweep.tables = tables;
        if (groups > 1) {
            sweep.groups = {{reinterpret_cast<char*>(codes.data()), 1}, 1, nullptr, groups, 0};
            sweep.weights = {reinterpret_cast<const char*>(weights.data()), 8};
        }
        wrong += run_in_threads(kernel, sweep, 1, 1, [] { return false; }) != no_bad_row;
        const double* const own = &sums[5 * (groups - 1)];
        wrong +=
            !(std::abs(own[0] - total) <= 1e-5 * total) || own[3] != dropped || own[4] != own[0];
        wrong += running_sum(bins).back() != double(rows) - dropped;
        for (Index cell = 0; cell < 4 * groups; ++cell)
            wrong += double(std::count(list.begin(), list.end(), cell)) != bins[cell];
    }
    return wrong;
}

// Reads every finite float16 as a weight beside 1, and numbers those.
int check_the_rest(const Kernel& kernel) {
    constexpr Index rows = 0x7c00;
    std::vector<std::uint16_t> x(2 * rows, 0x3c00);
    Row out(2 * rows);
    for (Index r = 0; r < rows; ++r) x[2 * r] = std::uint16_t(r);
    const std::int32_t slots[] = {0, 1};
    const Step step{"probabilities", nullptr, 0, 2, false};
    const Output output{reinterpret_cast<char*>(out.data()), 16, 8, 8, true, 0};
    Sweep sweep{};
    Plan& plan = sweep.plan;
    plan.steps = &step, plan.step_count = 1, plan.kind = "weights", plan.slots = slots;
    plan.outputs = plan.classes = plan.width = 2, plan.in_order = true;
    sweep.source = {rows, 2, reinterpret_cast<char*>(x.data()), 4, 2, nullptr};
    sweep.outputs = &output;
    int wrong = run_in_threads(kernel, sweep, 1, 1, [] { return false; }) != no_bad_row;
    for (int r = 0; r < rows; ++r) {
        const double value =
            r < 1024 ? std::ldexp(r, -24) : std::ldexp(1024 + r % 1024, r / 1024 - 25);
        wrong += out[2 * r] != value / (value + 1);
    }
    std::vector<std::int32_t> codes(x.size());
    const auto firsts = number_distinct({sweep.source.data, 2}, 2 * rows, 2, codes.data());
    for (Index i = 0; i < 2 * rows; ++i) wrong += x[firsts[codes[i]]] != x[i];
    return wrong + (firsts.size() != rows);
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
    const Row parameters = parameters_of(job);
    Row identity(6 + job.classes);  // the map that changes nothing
    identity[0] = 1e-300, identity[1] = 1;

    const Step step{job.statistic.c_str(), parameters.data(), Index(parameters.size()), outputs,
                    true};
    Sweep sweep{};
    Plan& plan = sweep.plan;
    plan.steps = &step, plan.step_count = 1, plan.kind = job.kind.c_str();
    plan.outputs = outputs, plan.classes = job.classes, plan.width = width,
    plan.slots = slots.data();
    plan.tie = 1e-12, plan.tolerance = 0.01, plan.by_threshold = by_threshold;
    plan.in_order = plan.repair = plan.propagate = true, plan.single_suffices = single;
    plan.wants_log_mass = job.statistic == "log_loss", plan.waits_for_memory = rows % 3 == 0;
    if (rows == 33 && !single) plan.map = identity.data();
    sweep.source = {rows,
                    int(size),
                    reinterpret_cast<char*>(x.data()),
                    by_rows ? width * size : size,
                    by_rows ? size : rows * size,
                    nullptr};
    if (rows == 136)
        sweep.source.run_length = 17, sweep.source.run_stride = 17 * sweep.source.row_stride;
    if (job.statistic != "quantile")
        sweep.labels = {{reinterpret_cast<char*>(labels.data()), 2}, 2, nullptr, job.classes, 0};
    const Output output{reinterpret_cast<char*>(out.data()),
                        by_rows ? outputs * size : size,
                        by_rows ? size : rows * size,
                        int(size),
                        true,
                        -7};
    sweep.outputs = &output;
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
    return wrong + (job.statistic == "crps" ? check_sums(kernel, sweep, out) : 0);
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
        for (const char* statistic : {"quantile",
                                      "mode",
                                      "crps",
                                      "brier",
                                      "log_loss",
                                      "entropy",
                                      "is_unimodal",
                                      "unimodality_deviation",
                                      "project_unimodal",
                                      "probabilities",
                                      "nearest_to_mean",
                                      "least_risk",
                                      "risk",
                                      "zero_one_risk",
                                      "absolute_risk",
                                      "squared_risk",
                                      "shares",
                                      "label",
                                      "mean",
                                      "variance",
                                      "exceedance",
                                      "rules",
                                      "interval",
                                      "interval_fit",
                                      "median_gain",
                                      "cumulative",
                                      "stretched_cumulative",
                                      "label_cumulative",
                                      "pit"})
            failures += check_everywhere({statistic, "proba", classes, 0});
        for (const char* kind : {"weights", "logits", "cdf", "survival", "coral", "corn"})
            for (const char* statistic : {"crps", "quantile"})
                failures += check_everywhere({statistic, kind, classes, 0});
    }
    for (const auto& kernel : usable_kernels()) {
        failures += check_the_rest(*kernel.second);
        std::printf("%s ", kernel.first.c_str());
    }
    std::printf("checked: %d failures\n", failures);
    return failures > 0;
}
