#include "config/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/un.h>

#include "base/alloc.h"

static const char *const forms = "write HOST:PORT, [IPV6]:PORT, :PORT, PORT or unix:PATH";

/* The host as an IPv6 address. An IPv4 address becomes IPv4-mapped, so that any two can be
 * compared. */
static struct in6_addr host_of(const struct address *address) {
    if (address->socket.ss_family == AF_INET6)
        return ((const struct sockaddr_in6 *)&address->socket)->sin6_addr;
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(&mapped.s6_addr[12], &((const struct sockaddr_in *)&address->socket)->sin_addr, 4);
    return mapped;
}

const char *address_path(const struct address *address) {
    const struct sockaddr_un *local = (const struct sockaddr_un *)&address->socket;
    return address->socket.ss_family == AF_UNIX ? local->sun_path : NULL;
}

unsigned address_port(const struct address *address) {
    if (address->socket.ss_family == AF_INET6)
        return ntohs(((const struct sockaddr_in6 *)&address->socket)->sin6_port);
    if (address->socket.ss_family == AF_INET)
        return ntohs(((const struct sockaddr_in *)&address->socket)->sin_port);
    return 0;
}

void address_describe(struct address *address) {
    if (address->socket.ss_family == AF_UNIX) {
        address->is_loopback = true;
        snprintf(address->text, sizeof address->text, "unix:%s", address_path(address));
        return;
    }
    struct in6_addr host = host_of(address);
    bool is_v4 = IN6_IS_ADDR_V4MAPPED(&host);
    address->is_loopback = is_v4 ? host.s6_addr[12] == 127 : IN6_IS_ADDR_LOOPBACK(&host);
    address->is_wildcard = is_v4 ? host.s6_addr32[3] == 0 : IN6_IS_ADDR_UNSPECIFIED(&host);
    char name[INET6_ADDRSTRLEN + 16] = "";
    getnameinfo((const struct sockaddr *)&address->socket, address->length, name, sizeof name, NULL,
                0, NI_NUMERICHOST);
    bool is_v6 = address->socket.ss_family == AF_INET6;
    snprintf(address->text, sizeof address->text, is_v6 ? "[%s]:%u" : "%s:%u", name,
             address_port(address));
}

static const char *set_path(struct address *address, struct slice path) {
    struct sockaddr_un *local = (struct sockaddr_un *)&address->socket;
    if (path.size == 0 || path.size >= sizeof local->sun_path)
        return "a socket's path must have 1 to 107 bytes";
    local->sun_family = AF_UNIX;
    memcpy(local->sun_path, path.data, path.size);
    address->length = sizeof *local;
    address_describe(address);
    return NULL;
}

static const char *set_host(struct address *address, struct slice host, struct slice port,
                            int lookup_flags) {
    uint64_t number = 0;
    if (!slice_to_uint(port, &number))
        return forms;
    if (number > UINT16_MAX)
        return "a port is at most 65535";
    if (slice_take_prefix(&host, "[") ? !slice_take_suffix(&host, "]") : slice_contains(host, ":"))
        return forms;
    if (host.size == 0 || slice_is(host, "*"))
        host = S("0.0.0.0");
    else if (slice_is_nocase(host, "localhost"))
        host = S("127.0.0.1");

    char *name = slice_dup(host);
    char *service = slice_dup(port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV | lookup_flags, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(name, service, &hints, &found);
    alloc_free(name);
    alloc_free(service);
    if (failure)
        return gai_strerror(failure);
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    address->length = found->ai_addrlen;
    freeaddrinfo(found);
    address_describe(address);
    return NULL;
}

const char *address_parse(struct address *address, struct slice text) {
    *address = (struct address){0};
    if (slice_take_prefix(&text, "unix://") || slice_take_prefix(&text, "unix:"))
        return set_path(address, text);
    if (slice_is_nocase(text, "localhost"))
        text = S("8080");
    if (!slice_contains(text, ":"))
        return set_host(address, S("localhost"), text, 0);
    struct slice port = authority_take_port(&text);
    return set_host(address, text, port, 0);
}

bool address_serves(const struct address *address, const struct endpoint *endpoint) {
    struct slice host = authority_of_url(slice_of(endpoint->origin));
    struct slice port = authority_take_port(&host);
    if (!port.size)
        port = slice_starts_with(slice_of(endpoint->origin), "https:") ? S("443") : S("80");
    struct address target = {0};
    if (address_path(address) || set_host(&target, host, port, AI_NUMERICHOST) ||
        address_port(&target) != address_port(address))
        return false;
    struct in6_addr ours = host_of(address);
    struct in6_addr theirs = host_of(&target);
    bool is_in_reach = address->socket.ss_family == AF_INET6 || target.socket.ss_family == AF_INET;
    return IN6_ARE_ADDR_EQUAL(&ours, &theirs) ||
           (address->is_wildcard && target.is_loopback && is_in_reach);
}

static bool parse_address(const struct option_input *input, void *field) {
    const char *problem = address_parse(field, input->text);
    return !problem || option_reject(input, "an address to listen on") ||
           explain(input->why, ": %s", problem);
}

const struct option_type option_address = {.value = "ADDRESS", .parse = parse_address};
