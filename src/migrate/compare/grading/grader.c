#include "migrate/compare/grading/grader.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"

enum { MAX_QUOTED = 300, MAX_OUTPUT = 16 * 1024 * 1024 };

/* Returns 0 or an errno. The command gets its own process group, so that Ctrl-C on the terminal
 * does not reach it. */
static int spawn(struct grader *grader, const char *command) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_adddup2(&actions, grader->streams[fd], fd);
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    const char *const words[] = {"sh", "-c", command, NULL};
    int error =
        posix_spawn(&grader->pid, "/bin/sh", &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static void close_streams(struct grader *grader) {
    for (size_t at = 0; at < COUNT_OF(grader->streams); at++)
        close(grader->streams[at]);
    *grader = (struct grader){0};
}

bool grader_start(struct grader *grader, const char *command, struct slice input, struct buf *why) {
    bool ok = true;
    for (size_t at = 0; at < COUNT_OF(grader->streams); at++)
        ok &= (grader->streams[at] = memfd_create("grader", MFD_CLOEXEC)) >= 0;
    int in = grader->streams[STDIN_FILENO];
    ok = ok && file_write_all(in, input) && lseek(in, 0, SEEK_SET) == 0;
    int error = ok ? spawn(grader, command) : errno;
    grader->started_at = clock_now();
    if (error)
        close_streams(grader);
    return !error || explain(why, "could not be started: %s", strerror(error));
}

static off_t size_of(int fd) {
    return lseek(fd, 0, SEEK_CUR); /* the command's writes move this shared offset */
}

/* The end of the command's output, where an interpreter puts the cause of an error. */
static struct slice tail_of(int fd, char text[static MAX_QUOTED + 1]) {
    ssize_t size = pread(fd, text, MAX_QUOTED, MAX(size_of(fd) - MAX_QUOTED, 0));
    text[MAX(size, 0)] = '\0';
    return slice_trim((struct slice){text, (size_t)MAX(size, 0)});
}

static bool read_score(int fd, double *score, struct buf *why) {
    char text[MAX_QUOTED + 1];
    struct slice printed = tail_of(fd, text);
    char *end;
    *score = strtod(text, &end);
    return (size_of(fd) <= MAX_QUOTED && printed.size && end == printed.data + printed.size &&
            *score >= 0 && *score <= 1) ||
           explain(why, "printed \"%.*s\", which is not a number from 0 to 1", SLICE_ARGS(printed));
}

enum grader_state grader_poll(struct grader *grader, int64_t timeout, double *score,
                              struct buf *why) {
    int out = grader->streams[STDOUT_FILENO];
    int errors = grader->streams[STDERR_FILENO];
    siginfo_t end = {0};
    waitid(P_PID, (id_t)grader->pid, &end, WEXITED | WNOHANG | WNOWAIT);
    bool is_scored = false;
    if (end.si_pid && end.si_code == CLD_EXITED && !end.si_status)
        is_scored = read_score(out, score, why);
    else if (end.si_pid)
        explain(why, "%s %d", end.si_code == CLD_EXITED ? "exited with status" : "died of signal",
                end.si_status);
    else if (size_of(out) + size_of(errors) > MAX_OUTPUT)
        explain(why, "printed without end");
    else if (timeout && clock_now() - grader->started_at > timeout)
        explain(why, "did not finish within --grader-timeout (%gs)", (double)timeout / SECOND);
    else
        return GRADER_RUNNING;
    char text[MAX_QUOTED + 1];
    struct slice complaint = tail_of(errors, text);
    if (!is_scored && complaint.size)
        explain(why, " (%.*s)", SLICE_ARGS(complaint));
    grader_stop(grader);
    return is_scored ? GRADER_SCORED : GRADER_FAILED;
}

void grader_stop(struct grader *grader) {
    if (!grader->pid)
        return;
    kill(-grader->pid, SIGKILL);
    waitpid(grader->pid, NULL, 0);
    close_streams(grader);
}
