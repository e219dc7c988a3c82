#include "config/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

enum { MAX_FILE_SIZE = 64 * 1024 };

static void read_below(struct slice folder, const char *name, struct buf *out) {
    struct buf path = {0};
    buf_printf(&path, "%.*s/%s", SLICE_ARGS(folder), name);
    file_read(buf_text(&path), MAX_FILE_SIZE, out);
    buf_free(&path);
}

/* The file's nth word as a number. Returns 0, meaning no limit, for "max", -1 or a missing file. */
static uint64_t read_limit(struct slice folder, const char *name, int nth) {
    struct buf text = {0};
    read_below(folder, name, &text);
    struct slice words = slice_trim(buf_slice(&text));
    for (; nth > 0; nth--)
        slice_take_until(&words, ' ');
    uint64_t limit = 0;
    slice_to_uint(slice_take_until(&words, ' '), &limit);
    buf_free(&text);
    return limit;
}

static void lower(size_t *value, uint64_t limit) {
    if (limit && limit < *value)
        *value = limit;
}

static uint64_t cpus_of(uint64_t quota, uint64_t period) {
    return period ? (quota + period - 1) / period : 0;
}

static void apply_cgroup(struct machine *machine, struct slice folder) {
    lower(&machine->memory, read_limit(folder, "memory.max", 0));
    /* Above memory.high, the kernel throttles the process almost to a halt. */
    lower(&machine->memory, read_limit(folder, "memory.high", 0));
    lower(&machine->memory, read_limit(folder, "memory.limit_in_bytes", 0));
    lower(&machine->cpus,
          cpus_of(read_limit(folder, "cpu.max", 0), read_limit(folder, "cpu.max", 1)));
    lower(&machine->cpus, cpus_of(read_limit(folder, "cpu.cfs_quota_us", 0),
                                  read_limit(folder, "cpu.cfs_period_us", 0)));
}

/* Each line of /proc/self/cgroup is "ID:CONTROLLERS:GROUP", with no controllers under version 2.
 * Limits are read at every level of the GROUP path, from the root down. The root matters in a
 * container: its own group is mounted there, while GROUP may be a path on the host. */
void machine_apply_cgroups(struct machine *machine, const char *root) {
    struct buf listing = {0};
    struct buf folder = {0};
    read_below(slice_of(root), "proc/self/cgroup", &listing);
    for (struct slice lines = buf_slice(&listing); lines.size;) {
        struct slice group = slice_take_until(&lines, '\n');
        slice_take_until(&group, ':');
        struct slice controllers = slice_take_until(&group, ':');
        if (slice_contains(controllers, "cpu,") || slice_ends_with(controllers, "cpu"))
            controllers = S("cpu");
        else if (controllers.size && !slice_is(controllers, "memory"))
            continue;
        buf_clear(&folder);
        buf_printf(&folder, "%s/sys/fs/cgroup/%.*s", root, SLICE_ARGS(controllers));
        while (group.size) {
            buf_add_char(&folder, '/');
            buf_add(&folder, slice_take_until(&group, '/'));
            apply_cgroup(machine, buf_slice(&folder));
        }
    }
    buf_free(&listing);
    buf_free(&folder);
}

struct machine machine_measure(void) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    getrlimit(RLIMIT_NOFILE, &files);
    struct machine machine = {
        .cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN),
        .memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
        .descriptors = files.rlim_cur,
    };
    struct rlimit address_space = {0};
    struct rlimit data = {0};
    getrlimit(RLIMIT_AS, &address_space);
    getrlimit(RLIMIT_DATA, &data);
    /* Half of the address space is left for memory that threads reserve but never touch. */
    lower(&machine.memory, MIN(address_space.rlim_cur, data.rlim_cur) / 2);
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        machine.cpus = (size_t)CPU_COUNT(&allowed);
    machine_apply_cgroups(&machine, "");
    return machine;
}
