#include "server/listener.h"

#include <errno.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

/* A killed process leaves its socket file behind. Remove it, unless something still listens. */
static void remove_stale_socket(const struct address *address) {
    struct stat file;
    if (lstat(address_path(address), &file) != 0 || !S_ISSOCK(file.st_mode))
        return;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0)
        return;
    if (connect(probe, (const struct sockaddr *)&address->socket, address->length) != 0 &&
        errno == ECONNREFUSED)
        unlink(address_path(address));
    close(probe);
}

static bool bind_and_listen(int fd, struct address *address) {
    const int on = 1;
    const char *path = address_path(address);
    if (path) {
        remove_stale_socket(address);
    } else {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on); /* connections inherit it */
    }
    return bind(fd, (struct sockaddr *)&address->socket, address->length) == 0 &&
           (!path || chmod(path, S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP) == 0) &&
           listen(fd, INT16_MAX) == 0 &&
           (path || getsockname(fd, (struct sockaddr *)&address->socket, &address->length) == 0);
}

int listener_open(struct address *address, struct buf *why) {
    int fd = socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && bind_and_listen(fd, address)) {
        address_describe(address);
        return fd;
    }
    explain(why, "cannot listen on %s: %s", address->text, strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

void listener_refuse_new(int listener) {
    enum { FLAGS_OFFSET = 13 };
    struct sock_filter drop_syn[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, FLAGS_OFFSET),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_SYN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
    };
    struct sock_fprog program = {sizeof drop_syn / sizeof *drop_syn, drop_syn};
    /* A Unix socket needs no filter: shutdown() refuses new clients and keeps the queued ones. */
    int family = 0;
    getsockopt(listener, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
    if (family == AF_UNIX)
        shutdown(listener, SHUT_RD);
    else
        setsockopt(listener, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

void listener_close(int listener, const struct address *address) {
    if (address_path(address))
        unlink(address_path(address));
    close(listener);
}
