/* Writes a probe's results as terminal-safe text or as JSON. Each function appends to `out`. */
#pragma once

#include "migrate/probe/probe.h"

void probe_print_plan(const struct probe *probe, struct buf *out);
void probe_print_result(const struct probe_result *result, struct buf *out);
void probe_print_totals(const struct probe *probe, struct buf *out);
void probe_print_shutdowns(const struct probe *probe, struct buf *out);

/* `stopped` is why the run ended early, or NULL. */
void probe_put_json(const struct probe *probe, const char *stopped, struct buf *out);
