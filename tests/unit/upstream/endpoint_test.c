/* URLs are only taken apart here; none is ever called. */
#include "unit/test.h"

#include "base/alloc.h"
#include "upstream/endpoint.h"

#define AZURE "https://r.openai.azure.com"
#define DATED "?api-version=2025-04-01-preview"

static void expect(const char *pasted, const char *path, const char *query, const char *model,
                   const char *expected) {
    struct endpoint endpoint;
    struct buf url = {0};
    assert_null(endpoint_parse(&endpoint, slice_of(pasted)));
    endpoint_url(&endpoint, slice_of(path), slice_of(query), slice_of(model), &url);
    assert_string_equal(buf_text(&url), expected);
    buf_free(&url);
}

TEST(urls_are_taken_as_people_paste_them) {
    static const char *const rows[][2] = {
        {"http://localhost:1", "http://localhost:1/v1/responses"},
        {" HTTP://LocalHost:80/\r\n", "http://localhost/v1/responses"},
        {"http://[::1]:1/v1//", "http://[::1]:1/v1/responses"},
        {"http://localhost/v1/responses/", "http://localhost/v1/responses"},
        {"http://localhost/api/v1/chat/completions#top", "http://localhost/api/v1/responses"},
        {"http://localhost/responses", "http://localhost/responses"},
        {"http://localhost/Backend/codex?team=a",
         "http://localhost/Backend/codex/responses?team=a"},
        {AZURE, AZURE "/openai/v1/responses"},
        {AZURE "/v1", AZURE "/openai/v1/responses"},
        {AZURE "/openai/", AZURE "/openai/v1/responses"},
        {AZURE "/openai/v1/responses?api-version=preview",
         AZURE "/openai/v1/responses?api-version=preview"},
        {AZURE "?api-version=preview", AZURE "/openai/v1/responses?api-version=preview"},
        {AZURE DATED, AZURE "/openai/responses" DATED},
        {AZURE "/openai/responses" DATED, AZURE "/openai/responses" DATED},
        {AZURE "/openai/deployments/d/chat/completions" DATED, AZURE "/openai/responses" DATED},
        {"http://localhost/gateway/openai/deployments/d",
         "http://localhost/gateway/openai/v1/responses"},
    };
    for (size_t at = 0; at < COUNT_OF(rows); at++)
        expect(rows[at][0], "/responses", "", "m", rows[at][1]);
}

TEST(dated_azure_urls_name_the_deployment) {
    expect(AZURE DATED, "/embeddings", "a=1", "m.1",
           AZURE "/openai/deployments/m.1/embeddings" DATED "&a=1");
    expect(AZURE "/openai/deployments/d" DATED, "/chat/completions", "", "m",
           AZURE "/openai/deployments/d/chat/completions" DATED);
    expect(AZURE, "/embeddings", "a=1", "m", AZURE "/openai/v1/embeddings?a=1");
}

TEST(a_model_name_stays_one_path_segment) {
    expect(AZURE DATED, "/audio/speech", "", "../a?b",
           AZURE "/openai/deployments/..%2Fa%3Fb/audio/speech" DATED);
    expect(AZURE DATED, "/images/edits", "", "..",
           AZURE "/openai/deployments/%252E%252E/images/edits" DATED);
}

TEST(a_url_that_cannot_work_is_refused_with_its_cause) {
    static const char *const rows[][2] = {{"localhost:1/v1", "http://"},
                                          {"ftp://localhost/", "http://"},
                                          {"http://me:secret@localhost", "password"},
                                          {"http://:secret@localhost", "password"},
                                          {"http://localhost:99999", "Port"}};
    struct endpoint endpoint;
    for (size_t at = 0; at < COUNT_OF(rows); at++)
        assert_true(slice_contains(slice_of(endpoint_parse(&endpoint, slice_of(rows[at][0]))),
                                   rows[at][1]));
    struct buf url = {0};
    buf_printf(&url, "http://localhost/%0*d", (int)sizeof endpoint.path, 0);
    assert_string_equal(endpoint_parse(&endpoint, buf_slice(&url)), "it is too long");
    buf_free(&url);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_taken_as_people_paste_them),
        cmocka_unit_test(dated_azure_urls_name_the_deployment),
        cmocka_unit_test(a_model_name_stays_one_path_segment),
        cmocka_unit_test(a_url_that_cannot_work_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
