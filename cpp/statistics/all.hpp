// Every statistic.
#pragma once

#include "decisions.hpp"
#include "intervals.hpp"
#include "moments.hpp"
#include "reliability.hpp"
#include "scores.hpp"
#include "unimodality.hpp"

#define ORDMAP_STATISTICS(X) \
    X(quantile)              \
    X(crps)                  \
    X(unimodality_deviation) \
    X(mode)                  \
    X(rules)                 \
    X(label)                 \
    X(brier)                 \
    X(log_loss)              \
    X(is_unimodal)           \
    X(probabilities)         \
    X(shares)                \
    X(mean)                  \
    X(variance)              \
    X(exceedance)            \
    X(interval)              \
    X(entropy)               \
    X(project_unimodal)      \
    X(nearest_to_mean)       \
    X(least_risk)            \
    X(risk)                  \
    X(zero_one_risk)         \
    X(absolute_risk)         \
    X(squared_risk)          \
    X(median_gain)           \
    X(interval_fit)          \
    X(cumulative)            \
    X(stretched_cumulative)  \
    X(label_cumulative)      \
    X(pit)
