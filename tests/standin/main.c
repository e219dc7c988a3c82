/* A stand-in for a Responses API server, for the demo and the benchmark. Its answers are canned,
 * and it is not part of the shipped program. It listens on loopback and prints its base URL. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/slice.h"
#include "connection.h"

static void on_connection(void *server, int listener, uint32_t events) {
    (void)events;
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;)
        connection_start(server, fd);
}

/* Returns the socket, or -1. Port 0 is replaced by the one that the kernel chose. */
static int listen_on(uint16_t *port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int on = 1;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, UINT16_MAX) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return -1;
    *port = ntohs(address.sin_port);
    return fd;
}

static SSL_CTX *tls_from(const char *certificate, const char *key) {
    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
    if (!tls || SSL_CTX_use_certificate_chain_file(tls, certificate) != 1 ||
        SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) != 1) {
        ERR_print_errors_fp(stderr);
        exit(1);
    }
    SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    return tls;
}

int main(int argc, char **argv) {
    uint64_t number = 0;
    if ((argc != 2 && argc != 4) || !slice_to_uint(slice_of(argv[1]), &number) ||
        number > UINT16_MAX) {
        fputs("Usage: standin PORT [CERTIFICATE KEY]    (port 0 takes a free one)\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    struct server server = {.loop = loop_new(),
                            .tls = argc == 4 ? tls_from(argv[2], argv[3]) : NULL};
    uint16_t port = (uint16_t)number;
    int listener = listen_on(&port);
    if (!server.loop || listener < 0 ||
        !loop_watch(server.loop, listener, EPOLLIN, on_connection, &server)) {
        perror("standin");
        return 1;
    }
    printf("%s://127.0.0.1:%d/v1\n", server.tls ? "https" : "http", port);
    fflush(stdout);
    loop_run(server.loop);
}
