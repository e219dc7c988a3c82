/* Where the proxy listens: HOST:PORT, [IPV6]:PORT, :PORT (every IPv4 address), PORT (loopback) or
 * unix:PATH. Port 0 leaves the choice to the system. */
#pragma once

#include <sys/socket.h>

#include "config/option.h"

/* Holds no pointers, so it can be copied and needs no freeing. */
struct address {
    struct sockaddr_storage socket;
    socklen_t length;
    bool is_loopback; /* also true for a Unix socket */
    bool is_wildcard;
    char text[128]; /* "127.0.0.1:8080", "[::1]:8080" or "unix:/run/c2r.sock" */
};

OPTION_TYPE(address, struct address);

/* Returns NULL on success, or a constant phrase that describes the error. May do a DNS lookup. */
const char *address_parse(struct address *address, struct slice text);

/* Fills in the other members from `socket` and `length`, for example after getsockname(). */
void address_describe(struct address *address);

/* 0 for a Unix socket. */
unsigned address_port(const struct address *address);

/* The path of a Unix socket; NULL for any other address. */
const char *address_path(const struct address *address);

/* Whether `endpoint` points at the listener on `address`. Makes no DNS lookup, so the only host
 * name that is recognised is localhost. */
bool address_serves(const struct address *address, const struct endpoint *endpoint);
