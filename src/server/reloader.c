#include "server/reloader.h"

#include "bridge/policy.h"
#include "config/cut_files.h"
#include "server/worker.h"

static const int64_t POLL_INTERVAL = 2 * SECOND;

/* How long files must stay unchanged before they are read, since an update may take several steps:
 * a certificate and then its key, say. */
static const int64_t SETTLE_TIME = SECOND;
enum { MAX_UNSETTLED_POLLS = 3 };

static void schedule_poll(struct reloader *reloader, int64_t delay) {
    if (reloader->watch.files.count || reloader->shared->capture)
        timer_set(reloader->loop, &reloader->next_poll, clock_now() + delay);
}

static void log_warnings(const struct config *config) {
    VEC_EACH(warning, &config->warnings)
        log_message(LEVEL_WARNING, "%s", *warning);
}

static bool poll_files(struct reloader *reloader) {
    if (!file_watch_poll(&reloader->watch))
        return false;
    reloader->is_due = true;
    buf_clear(&reloader->logged_cause);
    return true;
}

/* A failed reload is retried at each poll, because the cause may be in a file that is not watched
 * yet. The same failure is reported only once. */
static void report_failure(struct reloader *reloader, struct buf *why) {
    reloader->is_due = reloader->has_failed = true;
    if (slice_equal(buf_slice(why), buf_slice(&reloader->logged_cause)))
        return;
    buf_set(&reloader->logged_cause, buf_slice(why));
    metrics_count_reload(reloader->shared->metrics, false);
    log_message(LEVEL_ERROR, "reload failed, keeping the old configuration: %s", buf_text(why));
}

static bool reconfigure_workers(struct reloader *reloader, struct config *config, struct buf *why) {
    struct shared *shared = reloader->shared;
    size_t done = 0;
    while (done < shared->worker_count && worker_reconfigure(shared->workers[done], config, why))
        done++;
    if (done == shared->worker_count)
        return true;
    struct buf ignored = {0};
    while (done > 0) /* roll back, so that every worker keeps the old configuration */
        worker_reconfigure(shared->workers[--done], reloader->config, &ignored);
    buf_free(&ignored);
    return false;
}

static void finish_reload(struct reloader *reloader, struct config *config, struct buf *ignored) {
    config_release(reloader->config);
    reloader->config = config_retain(config);
    reloader->is_due = reloader->has_failed = false;
    file_watch_set(&reloader->watch, &config->files);
    shared_reconfigure(reloader->shared, config);
    metrics_count_reload(reloader->shared->metrics, true);
    log_message(LEVEL_INFO, "reloaded the configuration");
    if (ignored->size)
        log_message(LEVEL_WARNING, "these changes need a restart: %s", buf_text(ignored));
    log_warnings(config);
}

static bool check_fully_written(const struct reloader *reloader, const struct config *config,
                                struct buf *why) {
    const char *path = file_watch_unfinished(&reloader->watch);
    return path ? explain(why, "%s is still open for writing", path)
                : check_no_file_is_cut(config, reloader->config, why);
}

static void reload(struct reloader *reloader, bool is_forced) {
    struct buf ignored = {0};
    struct buf why = {0};
    struct config *config = config_reload(reloader->config, &ignored, &why);
    if (!is_forced && poll_files(reloader))
        schedule_poll(reloader, SETTLE_TIME); /* the files changed while they were being read */
    else if (!is_forced && !reloader->has_failed && config &&
             source_files_have_same_texts(&config->files, &reloader->config->files))
        reloader->is_due = false;
    else if (config && (is_forced || check_fully_written(reloader, config, &why)) &&
             policy_validate(config, &why) && reconfigure_workers(reloader, config, &why))
        finish_reload(reloader, config, &ignored);
    else
        report_failure(reloader, &why);
    config_release(config);
    buf_free(&ignored);
    buf_free(&why);
}

static void on_poll(void *context) {
    struct reloader *reloader = context;
    capture_follow_rotation(reloader->shared->capture);
    bool has_changed = poll_files(reloader);
    schedule_poll(reloader, has_changed ? SETTLE_TIME : POLL_INTERVAL);
    reloader->unsettled_polls = has_changed ? reloader->unsettled_polls + 1 : 0;
    /* Reloads once the files have settled, or after a few polls in any case: a key file that is
     * rewritten constantly must not hold up a change to the rules. */
    if (reloader->is_due && (!has_changed || reloader->unsettled_polls >= MAX_UNSETTLED_POLLS))
        reload(reloader, false);
}

void reloader_start(struct reloader *reloader, struct loop *loop) {
    reloader->loop = loop;
    reloader->next_poll = (struct timer){.run = on_poll, .context = reloader};
    file_watch_set(&reloader->watch, &reloader->config->files);
    log_warnings(reloader->config);
    schedule_poll(reloader, POLL_INTERVAL);
}

void reloader_force(struct reloader *reloader) {
    capture_follow_rotation(reloader->shared->capture);
    poll_files(reloader); /* so that the next poll does not report the same change again */
    buf_clear(&reloader->logged_cause);
    reload(reloader, true);
}

void reloader_free(struct reloader *reloader) {
    file_watch_free(&reloader->watch);
    buf_free(&reloader->logged_cause);
    config_release(reloader->config);
}
