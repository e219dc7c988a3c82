#include "unit/config_fixture.h"

static void assert_limits(size_t cpus, size_t memory) {
    struct machine machine = {.cpus = 16, .memory = 64 * GIGABYTE};
    machine_apply_cgroups(&machine, ".");
    assert_int_equal(machine.cpus, cpus);
    assert_int_equal(machine.memory, memory);
}

TEST(the_tightest_version_2_group_counts) {
    assert_limits(16, 64 * GIGABYTE);
    write_text("proc/self/cgroup", "0::/pod/app\n");
    write_text("sys/fs/cgroup/pod/app/memory.max", "max\n");
    write_text("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
    assert_limits(16, 64 * GIGABYTE);
    write_text("sys/fs/cgroup/pod/memory.max", "1048576\n");
    write_text("sys/fs/cgroup/pod/app/cpu.max", "150000 100000\n");
    assert_limits(2, MEGABYTE);
    write_text("sys/fs/cgroup/pod/app/memory.high", "524288\n");
    assert_limits(2, MEGABYTE / 2);
    write_text("proc/self/cgroup", "0::/\n");
    write_text("sys/fs/cgroup/cpu.max", "10000 100000\n");
    assert_limits(1, 64 * GIGABYTE);
}

TEST(a_version_1_container_finds_its_group_at_the_top) {
    write_text("proc/self/cgroup", "5:cpuset:/a\n4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n");
    write_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    write_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    write_text("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_limits(16, 64 * GIGABYTE);
    write_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n");
    write_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
    assert_limits(3, GIGABYTE);
}

static struct config fitted(size_t memory, size_t descriptors) {
    struct config config = {.machine = {2, memory, descriptors}};
    config.threads = config.max_requests = config.max_buffered = config.carry_memory = OPTION_AUTO;
    config_fit(&config);
    return config;
}

TEST(auto_fits_the_machine) {
    struct config small = fitted(100 * MEGABYTE, 1000000);
    assert_int_equal(small.threads, 2);
    assert_int_equal(fitted(40 * MEGABYTE, 1000000).threads, 1);
    assert_int_equal(small.max_requests, 200);
    assert_int_equal(small.max_buffered, 40 * MEGABYTE);
    assert_int_equal(small.carry_memory, 10 * MEGABYTE);
    struct config large = fitted(64 * GIGABYTE, 1000000);
    assert_int_equal(large.max_requests, 20000);
    assert_int_equal(large.max_buffered, 4 * GIGABYTE);
    assert_int_equal(large.carry_memory, 64 * MEGABYTE);
    assert_in_range(fitted(64 * GIGABYTE, 1024).max_requests, 400, 480);
    assert_int_equal(fitted(64 * GIGABYTE, 16).max_requests, 1);
    assert_int_equal(load(WORDS("--carry-memory", "0"))->carry_memory, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(the_tightest_version_2_group_counts),
        IN_SCRATCH(a_version_1_container_finds_its_group_at_the_top),
        IN_SCRATCH(auto_fits_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
