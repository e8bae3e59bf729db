// The kernel with its constants left variable, so that one build serves every plan.
// host.py writes `read_form` from the fields of the Form in Python.
#define ORDMAP_CUDA
#define ORDMAP_ISA cuda
#include <string>

#include "cuda/sweep.hpp"

namespace ordmap::cuda {

static Form read_form(const double* values);

static Form given;
static std::vector<Stage> stages;
static std::vector<std::string> names;  // the kind, and then each step's statistic

template <class T>
struct AnyForm {
    using P = Pack<T>;
    static inline void (*to_masses)(Tile<P>&);
    static inline std::vector<void (*)(const Tile<P>&, const Step&, P*)> statistics;

    static const Form& form() { return given; }
    static P absent() { return to_masses == kinds::logits<P> ? -infinity : 0; }
    template <class Visit>
    static void each_step(Visit visit) {
        for (std::size_t s = 0; s < stages.size(); ++s) visit(stages[s], statistics[s]);
    }
    template <class Visit>
    static void each_tally(const Call& call, Visit visit) {
        each_tally_in_wholes(given, call, visit);
    }

    static void choose(const Call& call) {
#define KIND(name) \
    if (names[0] == #name) to_masses = kinds::name<P>;
        KIND(proba) KIND(weights) KIND(logits) KIND(cdf) KIND(survival) KIND(coral) KIND(corn);
#define STATISTIC(name) \
    if (names[s] == #name) statistics.push_back(name<P>);
        statistics.clear();
        for (std::size_t s = 1; s < names.size(); ++s) {
            ORDMAP_STATISTICS(STATISTIC)
        }
        host::kernel = [call] { sweep_block<AnyForm>(call); };
    }
};

extern "C" bool launch(unsigned blocks, unsigned threads, unsigned shared_bytes, const Word* words,
                       const double* form, bool single, int steps, const char** called,
                       const int* numbers) {
    given = read_form(form);
    names.assign(called, called + 1 + steps);
    stages.clear();
    for (const int* n = numbers; n < numbers + 8 * steps; n += 8)
        stages.push_back({n[0], n[1], n[2], bool(n[3]), {Type(n[4]), n[5], bool(n[6]), n[7]}});
    const Call call{reinterpret_cast<double*>(words[0]), reinterpret_cast<int*>(words[1]),
                    words + 2};
    single ? AnyForm<float>::choose(call) : AnyForm<double>::choose(call);
    return host::run(blocks, threads, shared_bytes);
}

}  // namespace ordmap::cuda
