/* Shared by `compare` and `report`: the options for the decision's thresholds, and the output files
 * for CI. */
#pragma once

#include "cli/command.h"
#include "migrate/compare/decision/decision.h"

/* A threshold on the command line. If it is not given, `compare` uses the default, and `report`
 * uses the value in run.json. */
struct threshold_option {
    bool is_given;
    double value;
};

OPTION_TYPE(threshold_share, struct threshold_option);
OPTION_TYPE(threshold_ratio, struct threshold_option);
OPTION_TYPE(prices, const char *);

struct gate_options {
    struct threshold_option margin;
    struct threshold_option min_coverage;
    struct threshold_option max_error_rise;
    struct threshold_option max_token_ratio;
    struct threshold_option max_time_ratio;
    bool allow_chat;
    const char *prices;
    const char *json;
    const char *markdown;
    const char *junit;
};

/* The option rows for a struct `owner` whose member `gate` is a struct gate_options. */
#define GATE_OPTIONS(owner)                                                                        \
    OPTION(owner, gate.margin, "margin", threshold_share, NULL,                                    \
           "How far the new model's score may lie below the old model's; by default 5%"),          \
        OPTION(owner, gate.min_coverage, "min-coverage", threshold_share, NULL,                    \
               "The share of the input that must be compared and settled; by default 98%"),        \
        OPTION(owner, gate.max_error_rise, "max-error-rise", threshold_share, NULL,                \
               "How far the share of failed calls may rise on the new endpoint; by default 1%"),   \
        OPTION(owner, gate.max_token_ratio, "max-token-ratio", threshold_ratio, NULL,              \
               "The highest ratio of the new side's tokens to the old side's; by default 1.5"),    \
        OPTION(owner, gate.max_time_ratio, "max-time-ratio", threshold_ratio, NULL,                \
               "The highest ratio of the new side's time to the old side's; by default 1.5"),      \
        OPTION(owner, gate.allow_chat, "allow-chat", flag, NULL,                                   \
               "Accept requests that only the Chat endpoint can serve. They still count as not "   \
               "compared"),                                                                        \
        OPTION(owner, gate.prices, "prices", prices, NULL,                                         \
               "Show what 1,000 requests cost, from each model's prices for a million tokens: "    \
               "MODEL=INPUT/OUTPUT[/CACHED_INPUT],..."),                                           \
        OPTION(owner, gate.json, "json", text, NULL, "Write the decision here as JSON",            \
               .value = "FILE"),                                                                   \
        OPTION(owner, gate.markdown, "markdown", text, NULL,                                       \
               "Write the decision here as Markdown, for a pull request", .value = "FILE"),        \
        OPTION(owner, gate.junit, "junit", text, NULL, "Write the decision here as JUnit XML",     \
               .value = "FILE")

/* Overwrites those thresholds that were given as options. */
void gate_apply(const struct gate_options *options, struct thresholds *thresholds);

/* Fails if one of the output files is the same file as `path`, which must not be overwritten. */
bool gate_spares(const struct gate_options *options, const char *path, struct buf *why);

/* Writes the files that the options ask for, and prints the summary if `prints`. Returns the
 * decision's exit status, or -1 after complaining that a file could not be written. */
int gate_conclude(const struct gate_options *options, const struct tally *tally, bool prints);
