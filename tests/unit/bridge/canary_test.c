/* Simulates applications of many shapes behind a load balancer. */
#include "bridge/canary.h"

#include "unit/random.h"
#include "unit/test.h"

enum { CONVERSATIONS = 1500, AT_ONCE = 20, MAX_REPLICAS = 3 };
static const double NEW_SHARE = 0.2;

/* A conversation is a script with a character for each message. A request is sent wherever there is
 * a `?` (for a new turn) or a `!` (for the next step of a tool loop).
 *
 *   U A S   a user, assistant or system message that is the same in all conversations
 *   u a s   one that is this conversation's own
 *   n       a system message that changes with every request
 *   e       a user message that changes with every request, and is left out of later ones
 *   x       a user message that changes with every request, and stays in its place
 *   i       the same user text in all conversations, with an image of this one's own
 *   r       one of five examples, in an order of this conversation's own
 *   p       one of three user messages
 *   c C     a tool call and its result: this conversation's own, or an example */
struct shape {
    const char *script;
    size_t examples; /* pairs of U and A that come first */
    size_t window;   /* if set, only the first message and this many of the last are sent */
    bool has_tools;
    size_t settles_at; /* the request from which on a conversation must keep its side */
};

static void add_message(struct buf *out, const char *role, size_t at, size_t owner) {
    buf_printf(out, "{\"role\":\"%s\",\"content\":\"%s %zu of %zu\"},", role, role, at, owner);
}

static void add_messages(struct buf *out, char letter, size_t at, size_t id, size_t end) {
    size_t owner = letter >= 'a' ? id : 0;
    if (letter == 'U' || letter == 'u')
        add_message(out, "user", at, owner);
    else if (letter == 'A' || letter == 'a')
        add_message(out, "assistant", letter == 'A' ? 0 : at, owner);
    else if (letter == 'S' || letter == 's' || letter == 'n')
        add_message(out, "system", letter == 'n' ? end : at, owner);
    else if (letter == 'x' || (letter == 'e' && at + 1 == end))
        add_message(out, "user", end, owner);
    else if (letter == 'r')
        add_message(out, "user", (id / 4 + at / 2 * (1 + id % 4)) % 5, 0);
    else if (letter == 'p')
        add_message(out, "user", at, id % 3);
    else if (letter == 'i')
        buf_printf(out,
                   "{\"role\":\"user\",\"content\":[{\"text\":\"Describe it\"},"
                   "{\"image_url\":{\"url\":\"https://a.example/%zu\"}}]},",
                   id);
    else if (letter == 'c' || letter == 'C')
        buf_printf(out,
                   "{\"role\":\"assistant\",\"tool_calls\":[{\"id\":\"%zu-%zu\"}]},"
                   "{\"role\":\"tool\",\"tool_call_id\":\"%zu-%zu\",\"content\":\"ok\"},",
                   at, owner, at, owner);
}

static double number_of(struct canary *canary, struct buf *body) {
    struct chat_request request;
    assert_true(chat_request_parse(&request, body, &(struct api_error){0}));
    double number = canary_number(canary, &request);
    chat_request_free(&request);
    return number;
}

/* Sends the script up to `end`. */
static double send_request(struct canary *canary, const struct shape *shape, size_t id,
                           size_t end) {
    struct buf body = {0};
    buf_printf(&body, "{\"tools\":[%s],\"messages\":[", shape->has_tools ? "{}" : "");
    for (size_t at = 0; at < 2 * shape->examples; at++)
        add_messages(&body, at % 2 ? 'A' : 'U', 1000 + at, id, end);
    for (size_t at = 0; at < end; at++)
        if (!shape->window || at == 0 || at + shape->window >= end)
            add_messages(&body, shape->script[at], at, id, end);
    body.size--;
    buf_add_text(&body, "]}");
    return number_of(canary, &body);
}

struct tally {
    size_t requests;
    size_t on_new_side;
    size_t changed; /* conversations whose number changed where it must not */
    size_t last_changed;
};

/* Conversations overlap, and each request goes to any replica. */
static struct tally simulate(const struct shape *shape, size_t replica_count, size_t count) {
    struct canary *replicas[MAX_REPLICAS];
    for (size_t at = 0; at < replica_count; at++)
        replicas[at] = canary_new();
    struct tally tally = {0};
    uint64_t seed = replica_count;
    for (size_t first = 1; first <= count; first += AT_ONCE) {
        double numbers[AT_ONCE] = {0};
        bool has_changed[AT_ONCE] = {false};
        for (size_t end = 0, step = 0; shape->script[end]; end++) {
            if (!strchr("?!", shape->script[end]))
                continue;
            bool must_stay = shape->script[end] == '!' || step > shape->settles_at;
            for (size_t at = 0; at < AT_ONCE; at++) {
                struct canary *replica = replicas[random_below(&seed, replica_count)];
                double number = send_request(replica, shape, first + at, end);
                if (must_stay && (number < numbers[at] || number > numbers[at])) {
                    tally.changed += !has_changed[at];
                    tally.last_changed = MAX(tally.last_changed, first + at);
                    has_changed[at] = true;
                }
                numbers[at] = number;
                tally.requests++;
                tally.on_new_side += number >= 1 - NEW_SHARE;
            }
            step++;
        }
    }
    for (size_t at = 0; at < replica_count; at++)
        canary_free(replicas[at]);
    return tally;
}

static void assert_true_share(const struct shape *shape, struct tally tally) {
    double share = (double)tally.on_new_side / (double)tally.requests;
    if (share < NEW_SHARE - 0.05 || share > NEW_SHARE + 0.05)
        fail_msg("%s: the new side got %.3f", shape->script, share);
}

TEST(requests_that_open_alike_get_the_share) {
    static const struct shape shapes[] = {
        {.script = "Su?", .examples = 1},
        {.script = "u?", .examples = 3},
        {.script = "u?", .examples = 40},
        {.script = "nu?au?au?", .examples = 2},
        {.script = "u?c!c!au?c!", .examples = 2, .has_tools = true},
        {.script = "UCUCu?c!", .has_tools = true}, /* examples that end in a tool's result */
        {.script = "rArArArArAu?"},
        {.script = "uU?", .examples = 2},  /* the same last words, too */
        {.script = "uAU?", .examples = 2}, /* with an answer in between */
        {.script = "UAuAu?"},
        {.script = "Uuu?"},
        {.script = "UAu?au?"},
        {.script = "AUAu?"},
        {.script = "U?au?au?", .settles_at = 1}, /* a greeting that the model answers */
        {.script = "nU?au?au?", .settles_at = 1},
        {.script = "UAp?au?au?", .settles_at = 1}, /* a menu */
        {.script = "nUu?c!cu!c!", .has_tools = true},
        {.script = "Si?"},
        {.script = "ni?au?au?"},
        {.script = "i?ai?au?"},
        {.script = "i?c!cu!", .has_tools = true},
        {.script = "sU?aU?"},
        {.script = "s?"},
    };
    for (size_t at = 0; at < COUNT_OF(shapes); at++) {
        struct tally alone = simulate(&shapes[at], 1, CONVERSATIONS);
        struct tally spread = simulate(&shapes[at], MAX_REPLICAS, CONVERSATIONS);
        assert_true_share(&shapes[at], alone);
        assert_true_share(&shapes[at], spread);
        /* Replicas may disagree only while they have seen too few conversations to know a fork. */
        if (alone.changed || spread.last_changed > CONVERSATIONS / 5)
            fail_msg("%s: %zu changed on one replica; on several, up to number %zu",
                     shapes[at].script, alone.changed, spread.last_changed);
    }
}

#define TEN_TIMES(text) text text text text text text text text text text

TEST(other_conversations_keep_their_number_on_every_replica) {
    static const struct shape shapes[] = {
        {.script = "Su?au?au?"},
        {.script = "nu?" TEN_TIMES("aU?")},
        {.script = "nu?" TEN_TIMES("c!c!") "au?c!", .has_tools = true},
        {.script = "ue?" TEN_TIMES("ce!ce!ce!"), .has_tools = true},
        {.script = "ux?" TEN_TIMES("c!c!c!"), .has_tools = true},
        {.script = "ue?" TEN_TIMES("ae?ae?ae?")},
        {.script = "u?" TEN_TIMES("au?au?au?au?"), .window = 7},
        {.script = "u?" TEN_TIMES("Au?Au?Au?Au?"), .window = 26},
    };
    for (size_t at = 0; at < COUNT_OF(shapes); at++)
        for (size_t replicas = 1; replicas <= MAX_REPLICAS; replicas++)
            if (simulate(&shapes[at], replicas, 100).changed)
                fail_msg("%s: changed on %zu replicas", shapes[at].script, replicas);
}

TEST(a_loop_keeps_its_number_though_all_loops_begin_the_same) {
    static const struct shape shapes[] = {{.script = "nU?c!c!", .has_tools = true},
                                          {.script = "U?cu!cuu!c!", .has_tools = true}};
    for (size_t at = 0; at < COUNT_OF(shapes); at++)
        assert_int_equal(simulate(&shapes[at], MAX_REPLICAS, 200).changed, 0);
}

TEST(a_rare_application_is_remembered_among_other_traffic) {
    static const struct shape few_shot = {.script = "u?", .examples = 2};
    static const struct shape chat = {.script = "uauau?"};
    struct canary *canary = canary_new();
    struct tally tally = {0};
    for (size_t id = 1; id <= 60000; id++) {
        send_request(canary, &chat, id, 5);
        if (id % 100 == 0) {
            tally.requests++;
            tally.on_new_side += send_request(canary, &few_shot, id, 1) >= 1 - NEW_SHARE;
        }
    }
    assert_true_share(&few_shot, tally);
    canary_free(canary);
}

/* Otherwise a rolling upgrade would move conversations from side to side. */
TEST(a_first_message_has_the_number_that_it_had_in_earlier_releases) {
    struct buf body = {0};
    buf_add_text(&body, "{\"messages\":[{\"role\":\"user\",\"content\":\"Where is my order?\"}]}");
    assert_int_equal((int)(number_of(NULL, &body) * 10000), 7466);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_that_open_alike_get_the_share),
        cmocka_unit_test(other_conversations_keep_their_number_on_every_replica),
        cmocka_unit_test(a_loop_keeps_its_number_though_all_loops_begin_the_same),
        cmocka_unit_test(a_rare_application_is_remembered_among_other_traffic),
        cmocka_unit_test(a_first_message_has_the_number_that_it_had_in_earlier_releases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
