// Every statistic, with the most classes for which its loops are worth unrolling.
#pragma once

#include "decisions.hpp"
#include "intervals.hpp"
#include "moments.hpp"
#include "reliability.hpp"
#include "scores.hpp"
#include "unimodality.hpp"

#define ORDMAP_STATISTICS(X)     \
    X(quantile, 16)              \
    X(crps, 16)                  \
    X(unimodality_deviation, 10) \
    X(mode, 16)                  \
    X(rules, 10)                 \
    X(label, 10)                 \
    X(brier, 16)                 \
    X(log_loss, 10)              \
    X(is_unimodal, 10)           \
    X(probabilities, 10)         \
    X(mean, 16)                  \
    X(variance, 16)              \
    X(exceedance, 16)            \
    X(interval, 16)              \
    X(entropy, 0)                \
    X(project_unimodal, 0)       \
    X(nearest_to_mean, 0)        \
    X(least_risk, 0)             \
    X(risk, 0)                   \
    X(zero_one_risk, 0)          \
    X(absolute_risk, 0)          \
    X(squared_risk, 0)           \
    X(median_gain, 0)            \
    X(interval_fit, 0)           \
    X(cumulative, 0)             \
    X(label_cumulative, 0)       \
    X(pit, 0)
