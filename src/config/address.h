/* Where the proxy listens: HOST:PORT, [IPV6]:PORT, :PORT (every IPv4 address), PORT (loopback) or
 * unix:PATH. Port 0 leaves the choice to the system. */
#pragma once

#include <sys/socket.h>

#include "config/option.h"

/* Plain data. */
struct address {
    struct sockaddr_storage socket;
    socklen_t length;
    bool is_loopback; /* a Unix socket counts */
    bool is_wildcard;
    char text[128]; /* "127.0.0.1:8080", "[::1]:8080" or "unix:/run/c2r.sock" */
};

OPTION_TYPE(address, struct address);

/* Returns NULL, or a constant phrase that says what is wrong. May look a host name up. */
const char *address_parse(struct address *address, struct slice text);

/* Fills in the other members from `socket` and `length`, for example after getsockname(). */
void address_describe(struct address *address);

/* 0 for a Unix socket. */
unsigned address_port(const struct address *address);

/* NULL unless it is a Unix socket. */
const char *address_path(const struct address *address);

/* Whether the endpoint is this listener, judging by its text alone, without DNS. */
bool address_serves(const struct address *address, const struct endpoint *endpoint);
