/* libmicrohttpd walks all of a daemon's waiting connections whenever one of them is resumed, so the
 * connections are spread over as many small daemons as it takes. */
#include "base/alloc.h"
#include "base/clock.h"
#include "server/http/connection.h"

enum { MAX_CONNECTIONS_PER_DAEMON = 256 };

struct http_server *http_server_new(struct loop *loop, const struct http_options *options,
                                    const struct http_events *events, void *context) {
    struct http_server *server = NEW(struct http_server);
    *server = (struct http_server){
        .loop = loop, .options = *options, .events = events, .context = context};
    list_init(&server->daemons);
    list_init(&server->idle);
    list_init(&server->busy);
    server->lasting_daemon = daemon_start(server, options->tls_cert, options->tls_key);
    if (!server->lasting_daemon) {
        alloc_free(server);
        return NULL;
    }
    return server;
}

/* A libmicrohttpd daemon cannot change its certificate, so a new daemon takes over. */
bool http_server_set_certificate(struct http_server *server, const char *cert, const char *key) {
    if (strcmp(cert, server->options.tls_cert) != 0 || strcmp(key, server->options.tls_key) != 0) {
        struct daemon *renewed = daemon_start(server, cert, key);
        if (!renewed)
            return false;
        server->lasting_daemon = renewed;
        LIST_EACH(link, &server->daemons) {
            struct daemon *daemon = OWNER_OF(link, struct daemon, link);
            daemon->has_old_certificate = daemon != renewed;
            /* The daemon's `run` task stops an old daemon that has no connections. */
            loop_defer(server->loop, &daemon->run);
        }
    }
    server->options.tls_cert = cert;
    server->options.tls_key = key;
    return true;
}

static struct daemon *daemon_with_room(struct http_server *server) {
    LIST_EACH(link, &server->daemons) {
        struct daemon *daemon = OWNER_OF(link, struct daemon, link);
        if (daemon->connections < MAX_CONNECTIONS_PER_DAEMON && !daemon->has_old_certificate)
            return daemon;
    }
    struct daemon *added = daemon_start(server, server->options.tls_cert, server->options.tls_key);
    return added ? added : server->lasting_daemon;
}

void http_server_adopt(struct http_server *server, int fd, const struct sockaddr *peer,
                       socklen_t size) {
    /* If this fails, libmicrohttpd closes the socket. */
    MHD_add_connection(daemon_with_room(server)->mhd, fd, peer, size);
}

size_t http_server_connections(const struct http_server *server) {
    return server->connections;
}

void http_server_make_room(struct http_server *server) {
    int64_t now = loop_now(server->loop);
    server->no_keep_alive_until = now + SECOND / 10;
    /* Leave recently used connections alone: a request may be on its way. */
    LIST_EACH(link, &server->idle) {
        struct connection *connection = OWNER_OF(link, struct connection, link);
        if (now - connection->stage_began < SECOND)
            break;
        if (!connection_has_unread_bytes(connection)) {
            connection_abort(connection);
            break;
        }
    }
}

void http_server_drain(struct http_server *server, loop_callback *done, void *context) {
    server->draining = true;
    server->on_all_closed = done;
    server->on_all_closed_context = context;
    LIST_EACH(link, &server->idle)
        connection_restart_timeout(OWNER_OF(link, struct connection, link));
    report_if_all_closed(server);
}

void http_server_free(struct http_server *server) {
    server->on_all_closed = NULL;
    /* Libmicrohttpd aborts if it is stopped with a connection suspended. */
    LIST_EACH(link, &server->busy)
        connection_abort(OWNER_OF(link, struct connection, link));
    LIST_EACH(link, &server->idle)
        connection_abort(OWNER_OF(link, struct connection, link));
    LIST_EACH(link, &server->daemons)
        daemon_stop(OWNER_OF(link, struct daemon, link));
    alloc_free(server);
}
