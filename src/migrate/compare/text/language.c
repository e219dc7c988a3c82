#include "migrate/compare/text/language.h"

#include <assert.h>
#include <pthread.h>

#include "base/alloc.h"

enum { SLOTS = 8192, MAX_PHRASE_LEN = 16 };

_Static_assert(LANGUAGE_COUNT <= 32, "an entry has a bit for each");

/* A phrase of one language, or the start of a longer one. The entries of ANY_LANGUAGE say in which
 * languages a word is common. */
struct entry {
    uint64_t key;
    float value;
    uint32_t roles_or_languages;
};

enum { ANY_LANGUAGE = LANGUAGE_COUNT };

static struct entry table[SLOTS];
static size_t table_count;
static pthread_once_t table_once = PTHREAD_ONCE_INIT;

/* The entry with that key, or else the empty one where it would go. */
static struct entry *slot_for(uint64_t key) {
    size_t at = key % SLOTS;
    while (table[at].key && table[at].key != key)
        at = (at + 1) % SLOTS;
    return &table[at];
}

static struct entry *insert(uint64_t key) {
    struct entry *entry = slot_for(key);
    table_count += !entry->key;
    assert(table_count < SLOTS / 2);
    entry->key = key;
    return entry;
}

static uint64_t first_key(size_t language) {
    return hash_then(0, language);
}

/* A number's value is its place in the list, from 0, or what follows "=". Each of several spellings
 * is separated from the next by "/". */
static void add_list(struct arena *arena, size_t language, enum role role) {
    struct slice list = slice_of(LANGUAGES[language].phrases[role]);
    for (size_t place = 0; list.size; place++) {
        struct slice item = slice_take_until(&list, ' ');
        struct slice spellings = slice_take_until(&item, '=');
        while (spellings.size) {
            struct words words = words_of(arena, slice_take_until(&spellings, '/'), MAX_PHRASE_LEN);
            uint64_t key = first_key(language);
            for (size_t at = 0; at < words.count; at++)
                insert(key = hash_then(key, words.items[at].hash));
            slot_for(key)->roles_or_languages |= 1U << role;
            if (role == ROLE_NUMBER || role == ROLE_UNIT)
                slot_for(key)->value = item.size ? strtof(item.data, NULL) : (float)place;
            if (role == ROLE_COMMON)
                insert(hash_then(first_key(ANY_LANGUAGE), words.items[0].hash))
                    ->roles_or_languages |= 1U << language;
        }
    }
}

static void fill_table(void) {
    struct arena arena = {0};
    for (size_t language = 0; language < LANGUAGE_COUNT; language++)
        for (enum role role = 0; role < ROLE_COUNT; role++)
            add_list(&arena, language, role);
    arena_free(&arena);
}

size_t language_identify(struct words words, size_t hits[static LANGUAGE_COUNT]) {
    pthread_once(&table_once, fill_table);
    /* A word that several languages share says less, and one such word does not rule out English.
     */
    double scores[LANGUAGE_COUNT] = {0.5};
    memset(hits, 0, LANGUAGE_COUNT * sizeof *hits);
    for (size_t at = 0; at < words.count; at++) {
        uint64_t key = hash_then(first_key(ANY_LANGUAGE), words.items[at].hash);
        uint32_t languages = slot_for(key)->roles_or_languages;
        for (uint32_t left = languages; left; left &= left - 1) {
            hits[__builtin_ctz(left)]++;
            scores[__builtin_ctz(left)] += 1.0 / __builtin_popcount(languages);
        }
    }
    size_t best = 0;
    for (size_t language = 1; language < LANGUAGE_COUNT; language++)
        if (scores[language] > scores[best])
            best = language;
    return best;
}

struct phrase language_phrase_at(size_t language, struct words words, size_t at) {
    pthread_once(&table_once, fill_table);
    struct phrase longest = {0};
    uint64_t key = first_key(language);
    for (size_t end = at; end < words.count; end++) {
        const struct entry *entry = slot_for(key = hash_then(key, words.items[end].hash));
        if (entry->roles_or_languages)
            longest = (struct phrase){end - at + 1, entry->roles_or_languages, entry->value};
        if (!entry->key || words.items[end].pause)
            break;
    }
    return longest;
}

struct phrase language_word(size_t language, uint64_t hash) {
    return language_phrase_at(language, (struct words){&(struct word){.hash = hash}, 1}, 0);
}
