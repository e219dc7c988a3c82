/* The store's client against a scripted server, on a loopback socket in the same loop. */
#include "bridge/store/store.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "bridge/store/entry.h"
#include "bridge/store/resp.h"
#include "unit/random.h"
#include "unit/test.h"
#include "upstream/pool.h"

static const int64_t NEVER = 3600 * SECOND;
static const struct store_secret secrets[] = {{{1}}, {{2}}, {{3}}};

static struct scene {
    struct loop *loop;
    int listener;
    int port;
    int peer;
    unsigned connections;
    struct buf received;
    struct store *store;
    struct store_client *client;
    struct store_call call;
    struct buf found;
    unsigned dones;
    struct buf log;
} scene;

static void answer(struct slice bytes) {
    assert_true(file_write_all(scene.peer, bytes));
}

static void hang_up(void) {
    loop_unwatch(scene.loop, scene.peer);
    close(scene.peer);
    scene.peer = -1;
}

/* Answers pings, and leaves all else to the test. */
static void on_commands(void *context, int fd, uint32_t events) {
    (void)context, (void)events;
    char bytes[4096];
    ssize_t size = read(fd, bytes, sizeof bytes);
    if (size <= 0)
        hang_up();
    else if (slice_contains((struct slice){bytes, (size_t)size}, ENTRY_PREFIX "\r\n"))
        answer(S(":0\r\n:0\r\n:0\r\n:0\r\n"));
    else
        buf_add(&scene.received, (struct slice){bytes, (size_t)size});
}

static void on_connection(void *context, int fd, uint32_t events) {
    (void)context, (void)events;
    if (scene.peer >= 0)
        hang_up();
    scene.peer = accept(fd, NULL, NULL);
    scene.connections++;
    loop_watch(scene.loop, scene.peer, EPOLLIN, on_commands, NULL);
}

static void on_found(void *context, size_t index, struct slice value) {
    (void)context;
    buf_printf(&scene.found, "%zu=%.*s;", index, SLICE_ARGS(value));
}

static void on_done(void *context) {
    (void)context;
    scene.dones++;
}

static void on_log(bool is_failing, const char *sentence) {
    buf_printf(&scene.log, "%s%s\n", is_failing ? "!" : "", sentence);
}

static void stop(void *loop) {
    loop_stop(loop);
}

static void run_briefly(void) {
    struct timer timer = {.run = stop, .context = scene.loop};
    timer_set(scene.loop, &timer, clock_now() + MILLISECOND);
    loop_run(scene.loop);
}

#define RUN_UNTIL(condition)                                                                       \
    for (int64_t end = clock_now() + 60 * SECOND; !(condition); run_briefly())                     \
    assert_true(clock_now() < end)

static void start(int64_t timeout) {
    scene = (struct scene){.loop = loop_new(),
                           .listener = socket(AF_INET, SOCK_STREAM, 0),
                           .peer = -1,
                           .call = {.found = on_found, .done = on_done}};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    assert_int_equal(bind(scene.listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(scene.listener, 8), 0);
    getsockname(scene.listener, (struct sockaddr *)&address, &size);
    scene.port = ntohs(address.sin_port);
    loop_watch(scene.loop, scene.listener, EPOLLIN, on_connection, NULL);
    struct store_options options = {.max_age = 60 * SECOND, .timeout = timeout, .log = on_log};
    snprintf(options.url.authority, sizeof options.url.authority, "127.0.0.1:%d", scene.port);
    scene.store = store_new(&options);
    scene.client = store_client_new(scene.store, scene.loop);
    assert_true(store_figures(scene.store).is_up);
}

static void finish(void) {
    store_client_free(scene.client);
    store_free(scene.store);
    close(scene.listener);
    if (scene.peer >= 0)
        hang_up();
    loop_free(scene.loop);
    buf_free(&scene.received);
    buf_free(&scene.found);
    buf_free(&scene.log);
}

static bool get(size_t count) {
    return store_get(scene.client, &scene.call, secrets, count);
}

static void answer_with_entry(const struct store_secret *secret, struct slice value) {
    struct buf entry = {0};
    struct buf reply = {0};
    entry_encrypt(secret, value, &entry);
    buf_printf(&reply, "$%zu\r\n", entry.size);
    buf_add(&reply, buf_slice(&entry));
    buf_add_text(&reply, "\r\n:1\r\n");
    answer(buf_slice(&reply));
    buf_free(&entry);
    buf_free(&reply);
}

static size_t count_of(const struct buf *text, char c) {
    size_t count = 0;
    for (size_t at = 0; at < text->size; at++)
        count += text->data[at] == c;
    return count;
}

TEST(an_entry_opens_only_whole_and_with_its_secret) {
    struct buf entry = {0};
    struct buf value = {0};
    entry_encrypt(&secrets[0], S("reasoning"), &entry);
    assert_false(slice_contains(buf_slice(&entry), "reasoning"));
    assert_false(entry_decrypt(&secrets[1], buf_slice(&entry), &value));
    for (size_t bit = 0; bit < entry.size * 8; bit++) {
        unsigned char *byte = (unsigned char *)&entry.data[bit / 8];
        *byte ^= (unsigned char)(1 << bit % 8);
        assert_false(entry_decrypt(&secrets[0], buf_slice(&entry), &value));
        *byte ^= (unsigned char)(1 << bit % 8);
        assert_false(entry_decrypt(&secrets[0], slice_head(buf_slice(&entry), bit / 8), &value));
    }
    assert_true(entry_decrypt(&secrets[0], buf_slice(&entry), &value));
    assert_slice(buf_slice(&value), "reasoning");
    buf_free(&entry);
    buf_free(&value);
}

TEST(no_two_entries_share_a_nonce) {
    struct buf first = {0};
    struct buf second = {0};
    entry_encrypt(&secrets[0], S("same"), &first);
    entry_encrypt(&secrets[0], S("same"), &second);
    assert_memory_not_equal(first.data, second.data, first.size);
    buf_free(&first);
    buf_free(&second);
}

/* Replicas of different versions share a store. These bytes were made by another implementation,
 * from the format in docs/security.md. */
TEST(the_format_is_the_documented_one) {
    struct buf out = {0};
    entry_name(&secrets[0], &out);
    assert_slice(buf_slice(&out), "c2r:{carry}7ed82be1f8f17b86cbd9696c7ff5afb8");
    buf_clear(&out);
    assert_true(
        entry_decrypt(&secrets[0],
                      S("\1twelve bytes"
                        "\xef\x47\x4a\x06\x39\x60\xf6\xa8\x25\x99\x44\xda\x93\x50\x6d\xa6\x5a\xc5"),
                      &out));
    assert_slice(buf_slice(&out), "hi");
    buf_free(&out);
}

TEST(replies_are_the_same_in_any_pieces) {
    for (uint64_t seed = 0; seed < 50; seed++) {
        uint64_t random = seed;
        struct slice rest = S("+OK\r\n$4\r\n*\r\n*\r\n$-1\r\n:1\r\n-ERR no\r\n$0\r\n\r\n");
        struct resp_reader reader = {.max_reply = 100};
        struct buf seen = {0};
        while (rest.size) {
            struct buf piece = random_take(&random, &rest, 6);
            resp_feed(&reader, buf_slice(&piece));
            struct slice text;
            for (enum resp_kind kind; (kind = resp_next(&reader, &text)) != RESP_INCOMPLETE;) {
                assert_int_not_equal(kind, RESP_INVALID);
                buf_add(&seen, kind == RESP_OTHER ? S("other") : text);
                buf_add_char(&seen, kind == RESP_ERROR ? '!' : ';');
            }
            buf_free(&piece);
        }
        assert_slice(buf_slice(&seen), "other;*\r\n*;other;other;ERR no!;");
        resp_reader_reset(&reader);
        buf_free(&seen);
    }
}

TEST(a_get_asks_for_everything_before_any_answer) {
    start(NEVER);
    assert_true(get(3));
    RUN_UNTIL(count_of(&scene.received, '*') == 6);
    answer_with_entry(&secrets[0], S("first"));
    answer(S("$-1\r\n:0\r\n"));
    answer_with_entry(&secrets[2], S("third"));
    RUN_UNTIL(scene.dones);
    assert_slice(buf_slice(&scene.found), "0=first;2=third;");
    assert_true(scene.call.is_answered);
    assert_int_equal(scene.log.size, 0);
    finish();
}

TEST(of_too_many_secrets_the_last_are_looked_up) {
    static struct store_secret many[STORE_MAX_GET + 5];
    many[5] = secrets[0];
    start(NEVER);
    assert_true(store_get(scene.client, &scene.call, many, COUNT_OF(many)));
    RUN_UNTIL(count_of(&scene.received, '*') == 2 * (size_t)STORE_MAX_GET);
    answer_with_entry(&secrets[0], S("kept"));
    RUN_UNTIL(scene.found.size);
    assert_slice(buf_slice(&scene.found), "5=kept;");
    store_cancel(&scene.call);
    finish();
}

TEST(the_entry_of_another_secret_is_a_miss) {
    start(NEVER);
    assert_true(get(1));
    answer_with_entry(&secrets[1], S("of another caller"));
    RUN_UNTIL(scene.dones);
    assert_int_equal(scene.found.size, 0);
    assert_true(slice_contains(buf_slice(&scene.log), "damaged"));
    finish();
}

TEST(a_cancelled_call_hears_nothing_and_its_replies_reach_no_other) {
    start(NEVER);
    assert_true(get(1));
    store_cancel(&scene.call);
    assert_true(get(1));
    answer_with_entry(&secrets[0], S("old"));
    answer_with_entry(&secrets[0], S("new"));
    RUN_UNTIL(scene.dones);
    assert_slice(buf_slice(&scene.found), "0=new;");
    assert_int_equal(scene.dones, 1);
    finish();
}

TEST(nobody_waits_behind_a_late_answer) {
    start(MILLISECOND);
    assert_true(get(1));
    RUN_UNTIL(scene.dones);
    assert_false(scene.call.is_answered);
    assert_false(get(1));
    assert_false(store_put(scene.client, &scene.call, &secrets[0], S("value")));
    RUN_UNTIL(slice_contains(buf_slice(&scene.received), "SET"));
    answer_with_entry(&secrets[0], S("late"));
    answer(S("+OK\r\n"));
    RUN_UNTIL(get(1));
    assert_int_equal(scene.found.size, 0);
    assert_int_equal(scene.dones, 1);
    assert_int_equal(count_of(&scene.log, '!'), 1);
    store_cancel(&scene.call);
    finish();
}

TEST(what_waits_for_a_silent_store_is_bounded) {
    start(NEVER);
    struct slice value = {alloc_zeroed(STORE_MAX_VALUE + 1), STORE_MAX_VALUE + 1};
    assert_false(store_put(scene.client, &scene.call, &secrets[0], value));
    value.size--;
    for (int puts = 0; puts < 5; puts++)
        assert_int_equal(store_put(scene.client, NULL, &secrets[0], value), puts < 2);
    assert_int_equal(store_figures(scene.store).failures, 1 + 3);
    RUN_UNTIL(scene.received.size > 2 * value.size &&
              slice_ends_with(buf_slice(&scene.received), "$2\r\nPX\r\n$5\r\n60000\r\n"));
    alloc_free((char *)value.data);
    finish();
}

TEST(a_bad_reply_is_a_miss_and_the_client_connects_again) {
    static const char *const replies[] = {
        "*2147483647\r\n", "HTTP/1.1 400 Bad Request\r\n", "$-5\r\n",
        ":x\r\n",          "-READONLY a replica\r\n",      ""};
    start(NEVER);
    for (unsigned at = 0; at < COUNT_OF(replies); at++) {
        assert_true(get(2));
        if (*replies[at])
            answer(slice_of(replies[at]));
        else
            hang_up();
        RUN_UNTIL(scene.dones == at + 1);
        assert_false(scene.call.is_answered);
        RUN_UNTIL(scene.connections == at + 2 && store_figures(scene.store).is_up);
    }
    assert_int_equal(count_of(&scene.log, '\n'), 1);
    finish();
}

TEST(a_redirect_names_a_host_and_a_port_and_nothing_else) {
    static const struct redis_address from = {"[::1]:7000"};
    static const char *const cases[][2] = {{"MOVED 1 10.0.0.2:6379", "10.0.0.2:6379"},
                                           {"ASK 1 node-2.example:1", "node-2.example:1"},
                                           {"MOVED 1 fd00::2:6379", "[fd00::2]:6379"},
                                           {"MOVED 1 :7001", "[::1]:7001"},
                                           {"MOVED 1 ?:7001", ""},
                                           {"MOVED 1 a@b:1", ""},
                                           {"MOVED 1 a/b:1", ""},
                                           {"MOVED 1 a:65536", ""},
                                           {"MOVED 1 a:0", ""},
                                           {"MOVED 1 7001", ""},
                                           {"MOVED ", ""},
                                           {"ERR 1 a:1", ""}};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct redis_address address = {""};
        assert_int_equal(redis_read_redirect(&address, slice_of(cases[at][0]), &from),
                         *cases[at][1] != 0);
        assert_string_equal(address.authority, cases[at][1]);
    }
}

TEST(redirects_that_never_end_are_a_miss) {
    start(NEVER);
    assert_true(store_put(scene.client, &scene.call, &secrets[0], S("value")));
    RUN_UNTIL(slice_ends_with(buf_slice(&scene.received), "60000\r\n"));
    size_t size = scene.received.size;
    struct buf moved = {0};
    buf_printf(&moved, "-MOVED 1 :%d\r\n", scene.port);
    for (size_t sent = 1; !scene.dones; sent++) {
        assert_in_range(sent, 1, 5);
        answer(buf_slice(&moved));
        RUN_UNTIL(scene.dones || scene.received.size > sent * size);
    }
    assert_false(scene.call.is_answered);
    assert_true(slice_ends_with(buf_slice(&scene.log), "with MOVED\n"));
    buf_free(&moved);
    finish();
}

TEST(a_reply_without_end_is_refused) {
    struct resp_reader reader = {.max_reply = 10};
    struct slice text;
    resp_feed(&reader, S("$9999999999\r\n0123456789"));
    assert_int_equal(resp_next(&reader, &text), RESP_INVALID);
    resp_reader_reset(&reader);
}

TEST(only_the_code_of_an_error_is_logged) {
    start(NEVER);
    assert_true(store_put(scene.client, &scene.call, &secrets[0], S("value")));
    answer(S("-OOM with sesame\r\n"));
    RUN_UNTIL(scene.dones);
    assert_false(scene.call.is_answered);
    assert_true(slice_ends_with(buf_slice(&scene.log), "with OOM\n"));
    assert_true(store_figures(scene.store).is_up); /* a full store can still be read */
    finish();
}

int main(void) {
    upstream_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_opens_only_whole_and_with_its_secret),
        cmocka_unit_test(no_two_entries_share_a_nonce),
        cmocka_unit_test(the_format_is_the_documented_one),
        cmocka_unit_test(replies_are_the_same_in_any_pieces),
        cmocka_unit_test(a_get_asks_for_everything_before_any_answer),
        cmocka_unit_test(of_too_many_secrets_the_last_are_looked_up),
        cmocka_unit_test(the_entry_of_another_secret_is_a_miss),
        cmocka_unit_test(a_cancelled_call_hears_nothing_and_its_replies_reach_no_other),
        cmocka_unit_test(nobody_waits_behind_a_late_answer),
        cmocka_unit_test(what_waits_for_a_silent_store_is_bounded),
        cmocka_unit_test(a_bad_reply_is_a_miss_and_the_client_connects_again),
        cmocka_unit_test(a_redirect_names_a_host_and_a_port_and_nothing_else),
        cmocka_unit_test(redirects_that_never_end_are_a_miss),
        cmocka_unit_test(a_reply_without_end_is_refused),
        cmocka_unit_test(only_the_code_of_an_error_is_logged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
