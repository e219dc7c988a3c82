#include "migrate/compare/decision/prices.h"

#include <ctype.h>
#include <math.h>

struct price {
    struct slice model;
    double input;
    double output;
    double cached;
};

/* The slice is part of a C string, so strtod() cannot run past the end. */
static bool take_rate(struct slice *rates, double *rate) {
    struct slice text = slice_trim(slice_take_until(rates, '/'));
    slice_take_prefix(&text, "$");
    char *end = NULL;
    if (text.size && (isdigit((unsigned char)*text.data) || *text.data == '.'))
        *rate = strtod(text.data, &end);
    return end && end == text.data + text.size && isfinite(*rate);
}

static bool take_price(struct slice *prices, struct price *price) {
    struct slice rates = slice_take_until(prices, ',');
    price->model = slice_trim(slice_take_until(&rates, '='));
    if (!price->model.size || !take_rate(&rates, &price->input) ||
        !take_rate(&rates, &price->output))
        return false;
    price->cached = price->input;
    return !rates.size || (take_rate(&rates, &price->cached) && !rates.size);
}

bool prices_are_valid(struct slice prices) {
    for (struct price price; prices.size;)
        if (!take_price(&prices, &price))
            return false;
    return true;
}

static bool find_price(struct slice prices, struct slice name, struct price *price) {
    while (take_price(&prices, price))
        if (slice_equal(price->model, name))
            return true;
    return false;
}

double prices_cost(struct slice prices, struct slice model, enum side side, const json *reply) {
    const json *usage = json_get(reply, "usage");
    int64_t input = json_int(json_get(usage, "prompt"), -1);
    int64_t output = json_int(json_get(usage, "completion"), -1);
    struct price price;
    if (input < 0 || output < 0 ||
        !(find_price(prices, model, &price) ||
          find_price(prices, slice_of(side_name(side)), &price)))
        return -1;
    double cached = fmin(fmax(json_number(json_get(usage, "cached"), 0), 0), (double)input);
    /* The completion count normally includes the reasoning tokens. If it is the smaller of the two
     * counts, the server must have counted reasoning separately, so the counts are added. */
    int64_t reasoning = json_int(json_get(usage, "reasoning"), 0);
    double generated = (double)output + (reasoning > output ? (double)reasoning : 0);
    return (((double)input - cached) * price.input + cached * price.cached +
            generated * price.output) /
           1e6;
}
