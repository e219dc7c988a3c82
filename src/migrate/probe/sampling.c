/* Experiments on the fields that steer or end the sampling of tokens. */
#include "migrate/probe/experiments.h"

#include <ctype.h>

#include "base/utf8.h"
#include "json/write.h"

/* At the default temperature, two answers to this prompt are almost never the same. */
#define RANDOM_SENTENCE "Invent a very strange sentence of fifteen words. Write only the sentence."
#define ZERO_TEMPERATURE "\"temperature\":0"

enum {
    MIN_UNIQUE_LEN = 20, /* two texts this long are not equal by chance */
    LONG_RUN = 50, /* after this many repeats, a penalty of 2 lowers the word's logit by 100 */
    SHORT_RUN = 3,
    MIN_REPEATS = 8,
    LOW_LIMIT = 32,
    TINY_LIMIT = 5, /* below the Responses API's minimum of 16 */
    STOP_OFFSET = 20,
    STOP_LEN = 7,
};

struct evidence try_choices(struct experiments *e) {
    const struct answer *answer = ASK(e, RANDOM_SENTENCE, .fields = "\"n\":2");
    if (json_count(answer->choices) != 2)
        return absent(answer, "The reply did not have two choices.");
    const json *choice = json_first(answer->choices);
    struct slice first = json_escaped(json_get(choice, "content"));
    struct slice second = json_escaped(json_get(json_next(choice), "content"));
    e->answers_vary = first.size && second.size && !slice_equal(first, second);
    return seen(answer, "The reply had two choices.");
}

/* Tests a field that makes answers repeatable. Differing answers prove nothing, since many servers
 * are not deterministic even with the field. */
static struct evidence try_repeatable(struct experiments *e, const char *name, const char *fields) {
    const struct answer *answer = ASK(e, RANDOM_SENTENCE, .fields = fields);
    if (answer->text.size < MIN_UNIQUE_LEN || answer_reports(answer, name, FATE_DROPPED))
        return unclear(answer, "The request was accepted, but the reply was too short to compare.");
    if (!e->answers_vary)
        return unclear(
            answer,
            "The request was accepted, but answers were not seen to vary without the field.");
    const struct answer *again = ASK(e, RANDOM_SENTENCE, .fields = fields);
    if (!again->ok)
        return unclear(again, NULL);
    if (slice_equal(answer->text, again->text))
        return seen(answer, "Two answers were the same with the field, and two differed without.");
    return unclear(
        answer,
        "The request was accepted. Two answers differed, as they may even if the field works.");
}

struct evidence try_temperature(struct experiments *e) {
    struct evidence evidence = try_repeatable(e, "temperature", ZERO_TEMPERATURE);
    e->takes_temperature =
        evidence.effect == EFFECT_SEEN && evidence.answer->outcome.route == ROUTE_RESPONSES;
    return evidence;
}

struct evidence try_seed(struct experiments *e) {
    return try_repeatable(e, "seed", "\"seed\":7");
}

static struct slice take_word(struct slice *rest) {
    *rest = slice_trim(*rest);
    size_t size = 0;
    while (size < rest->size && !isspace((unsigned char)rest->data[size]))
        size++;
    struct slice word = slice_head(*rest, size);
    *rest = slice_skip(*rest, size);
    return word;
}

/* The most times that any one word occurs in a row. */
static size_t longest_run(struct slice text) {
    size_t longest = 0;
    size_t run = 0;
    for (struct slice last = {0}, word; (word = take_word(&text)).size; last = word) {
        run = slice_equal(word, last) ? run + 1 : 1;
        longest = MAX(longest, run);
    }
    return longest;
}

struct evidence try_penalties(struct experiments *e) {
#define PENALTIES "\"frequency_penalty\":2,\"presence_penalty\":2"
    const char *prompt = "Write the word red 70 times, separated by spaces, and nothing else.";
    const struct answer *answer =
        ASK(e, prompt, .fields = e->takes_temperature ? PENALTIES "," ZERO_TEMPERATURE : PENALTIES);
    size_t run = longest_run(answer->text);
    if (run >= LONG_RUN)
        return absent(answer, "The model repeated a word 50 times at the highest penalty.");
    if (run >= SHORT_RUN && run <= LONG_RUN / 2 &&
        !answer_reports(answer, "frequency_penalty", FATE_DROPPED) &&
        longest_run(
            ASK(e, prompt, .fields = e->takes_temperature ? ZERO_TEMPERATURE : NULL)->text) >=
            LONG_RUN)
        return seen(answer, "The model broke off a repetition that it finished without penalties.");
    return unclear(answer,
                   "The request was accepted, but the model's repetitions showed no effect.");
}

/* Whether the text ends with some substring repeated MIN_REPEATS times in a row. */
static bool ends_in_repeats(struct slice text) {
    for (size_t piece = 1; piece * MIN_REPEATS <= text.size; piece++) {
        const char *tail = text.data + text.size - piece * MIN_REPEATS;
        if (memcmp(tail, tail + piece, piece * (MIN_REPEATS - 1)) == 0)
            return true;
    }
    return false;
}

/* A bias of 100 on a token forces the model to write nothing else. In common vocabularies, token 70
 * is a letter. */
struct evidence try_logit_bias(struct experiments *e) {
    const struct answer *answer =
        ASK(e, "Say hello.", .fields = "\"logit_bias\":{\"70\":100}", .max_tokens = LOW_LIMIT);
    struct slice text = answer->text.size ? answer->text : answer->reasoning;
    if (!ends_in_repeats(text))
        return answer->text.size
                   ? absent(answer, "The model wrote other tokens than the forced one.")
                   : no_text(answer);
    if (!e->plain || ends_in_repeats(e->plain->text))
        return unclear(
            answer, "The request was accepted, but the model repeats itself without the bias too.");
    return seen(answer, "The model wrote nothing but one token.");
}

/* Asks once without `stop`, then again with a few characters of that answer as the stop sequence.
 * The test needs no particular answer, only the same answer twice. */
struct evidence try_stop(struct experiments *e) {
    const char *prompt = "Write the letters from a to z, separated by spaces, and nothing else.";
    struct slice whole =
        ASK(e, prompt, .fields = e->takes_temperature ? ZERO_TEMPERATURE : NULL)->text;
    struct slice rest = slice_trim(slice_skip(whole, utf8_head(whole, STOP_OFFSET).size));
    struct slice stop = rest.size ? slice_trim(utf8_head(rest, STOP_LEN)) : S("k l m");
    struct buf fields = {0};
    buf_add_text(&fields, e->takes_temperature ? ZERO_TEMPERATURE : "");
    json_put_string(&fields, "stop", stop);
    const struct answer *answer = ASK(e, prompt, .fields = buf_text(&fields));
    buf_free(&fields);
    if (!answer->text.size)
        return no_text(answer);
    if (memmem(answer->text.data, answer->text.size, stop.data, stop.size))
        return absent(answer, "The reply contained the stop sequence.");
    const char *cut = rest.size ? memmem(whole.data, whole.size, stop.data, stop.size) : NULL;
    if (cut && !answer->hit_limit &&
        slice_equal(answer->text, slice_trim(slice_head(whole, (size_t)(cut - whole.data)))))
        return seen(answer, "The reply ended just where an earlier reply had the stop sequence.");
    return unclear(answer,
                   "The request was accepted, but the model did not come to the stop sequence.");
}

static struct evidence try_limit(struct experiments *e, int limit) {
    const struct answer *answer =
        ASK(e, "Count from 1 to 100, with spaces between the numbers.", .max_tokens = limit);
    int64_t words = 0; /* each word is at least one token */
    for (struct slice rest = answer->text; take_word(&rest).size;)
        words++;
    if (words > (int64_t)limit * 2)
        return absent(answer, "The reply was far longer than the limit.");
    if (words > limit)
        return unclear(answer,
                       "The request was accepted, but the reply went a little past the limit.");
    if (!answer->hit_limit)
        return unclear(answer, "The request was accepted, but the reply did not end at the limit.");
    if (words)
        return seen(answer, "The reply was cut at the limit.");
    if (json_int(json_get(answer->usage, "completion"), 0) == limit)
        return seen(answer, "The reply was cut at the limit before any text: reasoning counts.");
    return unclear(answer, "The reply was cut before any text, as happens when a model reasons.");
}

struct evidence try_token_limit(struct experiments *e) {
    return try_limit(e, LOW_LIMIT);
}

struct evidence try_small_token_limit(struct experiments *e) {
    return try_limit(e, TINY_LIMIT);
}
