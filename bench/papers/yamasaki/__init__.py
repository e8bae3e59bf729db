"""The experiments of Yamasaki (2025), "Mixture-Based Approximately Unimodal Likelihood Model"."""
