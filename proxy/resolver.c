#include "proxy/resolver.h"

#include <ares.h>
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/random.h>

#include "common/buffer.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "proxy/netfiles.h"

#define NAME_SERVERS_MAX 3
#define QUERY_TIMEOUT_MS 2000 /* For each server. c-ares doubles it on the second try. */
#define QUERY_TRIES 2
#define KEEPER_TIMEOUT_MS 10000

/* From 1.31 c-ares keeps answers, also across a change of network, unless given a time of 0. */
#ifndef ARES_OPT_QUERY_CACHE
#define ARES_OPT_QUERY_CACHE 0
#endif

/* The files are read again after this long, since a laptop moves between networks. */
#define FILES_FRESH_MS 10000

struct lookup {
	STAILQ_ENTRY(lookup) link;
	struct resolver *resolver;
	struct host host;
	resolver_fn *on_done;
	void *context;
};

/* A socket of c-ares: one for UDP and one for TCP to each server. */
struct query_socket {
	struct resolver *resolver;
	int fd;
	struct watch *watch; /* NULL if this place is free. */
};

struct resolver {
	struct peer *keeper;
	struct buffer hosts;
	struct buffer resolv_conf;
	uint64_t stale_at_ms;
	unsigned int files_awaited;
	STAILQ_HEAD(, lookup) waiting;

	ares_channel channel;
	size_t query_count;
	struct timer *timer;
	struct query_socket sockets[2 * NAME_SERVERS_MAX];
};

static void lookup_end(struct lookup *lookup, const struct address_list *found, const char *problem)
{
	lookup->on_done(found, found->count > 0 ? NULL : problem, lookup->context);
	free(lookup);
}

static void schedule(struct resolver *resolver)
{
	struct timeval wait;

	if (ares_timeout(resolver->channel, NULL, &wait))
		timer_start(resolver->timer,
			    (uint64_t)(wait.tv_sec * 1000 + wait.tv_usec / 1000 + 1));
	else
		timer_stop(resolver->timer);
}

static void on_timer(void *context)
{
	struct resolver *resolver = context;

	ares_process_fd(resolver->channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
	schedule(resolver);
}

static void on_socket_ready(void *context, int events)
{
	struct query_socket *socket = context;
	struct resolver *resolver = socket->resolver;

	ares_process_fd(resolver->channel, events & WATCH_READ ? socket->fd : ARES_SOCKET_BAD,
			events & WATCH_WRITE ? socket->fd : ARES_SOCKET_BAD);
	schedule(resolver);
}

static void on_socket_state(void *context, ares_socket_t fd, int readable, int writable)
{
	struct resolver *resolver = context;
	int events = (readable ? WATCH_READ : 0) | (writable ? WATCH_WRITE : 0);
	struct query_socket *place = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(resolver->sockets); i++) {
		struct query_socket *socket = &resolver->sockets[i];

		if (socket->watch && socket->fd == fd)
			watch_free(take_ptr(&socket->watch));
		if (!socket->watch)
			place = socket;
	}
	if (events && place) {
		*place = (struct query_socket){ .resolver = resolver, .fd = fd };
		place->watch = watch_new(fd, events, on_socket_ready, place);
	}
}

static int open_channel(struct resolver *resolver)
{
	struct ares_options options = {
		.flags = ARES_FLAG_NOSEARCH | ARES_FLAG_NOALIASES,
		.timeout = QUERY_TIMEOUT_MS,
		.tries = QUERY_TRIES,
		.lookups = "b",
		.sock_state_cb = on_socket_state,
		.sock_state_cb_data = resolver,
	};
	unsigned int seed;

	/* Without /dev/urandom, c-ares 1.18 draws its query ids from rand(), which it never seeds.
	 */
	if (getrandom(&seed, sizeof(seed), 0) != sizeof(seed))
		return ARES_ENOTINITIALIZED;
	srand(seed);

	return ares_init_options(&resolver->channel, &options,
				 ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES |
					 ARES_OPT_LOOKUPS | ARES_OPT_DOMAINS |
					 ARES_OPT_SOCK_STATE_CB | ARES_OPT_QUERY_CACHE);
}

static const char *text_of(const struct buffer *file)
{
	return file->size > 0 ? (const char *)file->data : "";
}

static int set_servers(struct resolver *resolver)
{
	char list[NAME_SERVERS_MAX * INET6_ADDRSTRLEN] = "";
	char *end = list;
	struct address_list servers = { 0 };

	/* With none listed, the C library asks this machine. */
	netfiles_name_servers(text_of(&resolver->resolv_conf), &servers);
	if (servers.count == 0)
		netfiles_name_servers("nameserver 127.0.0.1", &servers);

	for (size_t i = 0; i < servers.count && i < NAME_SERVERS_MAX; i++) {
		union socket_address server;

		address_to_socket(&servers.items[i], PORT_DNS, &server);
		if (i > 0)
			*end++ = ',';
		if (server.any.sa_family == AF_INET)
			inet_ntop(AF_INET, &server.ipv4.sin_addr, end, INET6_ADDRSTRLEN);
		else
			inet_ntop(AF_INET6, &server.ipv6.sin6_addr, end, INET6_ADDRSTRLEN);
		end += strlen(end);
	}
	return ares_set_servers_csv(resolver->channel, list);
}

/* Adds the next address of that family, and returns where to go on from. */
static const struct ares_addrinfo_node *add_next(const struct ares_addrinfo_node *node, int family,
						 struct address_list *list)
{
	struct address address;

	for (; node; node = node->ai_next) {
		if (node->ai_family == family &&
		    address_from_socket(node->ai_addr, &address) == 0) {
			address_list_add(list, &address);
			return node->ai_next;
		}
	}
	return NULL;
}

static void on_answer(void *context, int status, int timeouts, struct ares_addrinfo *answer)
{
	struct lookup *lookup = context;
	const struct ares_addrinfo_node *ipv4 = answer ? answer->nodes : NULL;
	const struct ares_addrinfo_node *ipv6 = ipv4;
	bool answered =
		status == ARES_SUCCESS || status == ARES_ENOTFOUND || status == ARES_ENODATA;
	struct address_list found = { 0 };

	(void)timeouts;

	/* The families take turns, so that a broken one costs a single attempt. */
	while (ipv4 || ipv6) {
		ipv4 = add_next(ipv4, AF_INET, &found);
		ipv6 = add_next(ipv6, AF_INET6, &found);
	}
	if (answer)
		ares_freeaddrinfo(answer);

	lookup->resolver->query_count--;
	lookup_end(lookup, &found,
		   answered ? "its name does not resolve"
			    : "its name does not resolve, because no name server answered");
}

static void lookup_start(struct lookup *lookup)
{
	static const struct ares_addrinfo_hints hints = { .ai_flags = ARES_AI_NOSORT };
	struct resolver *resolver = lookup->resolver;
	struct address_list found = { 0 };
	char absolute[sizeof(lookup->host.name) + 1];

	netfiles_find_host(text_of(&resolver->hosts), &lookup->host, &found);
	if (found.count > 0 || (!resolver->channel && open_channel(resolver) != ARES_SUCCESS) ||
	    (resolver->query_count == 0 && set_servers(resolver) != ARES_SUCCESS)) {
		lookup_end(lookup, &found, "the resolver could not be started");
		return;
	}

	snprintf(absolute, sizeof(absolute), "%s.", lookup->host.name);
	resolver->query_count++;
	ares_getaddrinfo(resolver->channel, absolute, NULL, &hints, on_answer, lookup);
	schedule(resolver);
}

/* A file that cannot be had stays as it was last read. */
static void receive_file(struct resolver *resolver, struct buffer *file,
			 const struct peer_answer *answer)
{
	if (answer->fault) {
		log_line("cannot read the resolver's settings: %s", answer->fault->message);
	} else {
		buffer_finish(file);
		if (buffer_append(file, answer->data, answer->size) < 0 ||
		    buffer_terminate(file) < 0)
			buffer_finish(file);
	}
	if (--resolver->files_awaited > 0)
		return;

	resolver->stale_at_ms = loop_now_ms() + FILES_FRESH_MS;
	for (struct lookup *lookup; (lookup = STAILQ_FIRST(&resolver->waiting));) {
		STAILQ_REMOVE_HEAD(&resolver->waiting, link);
		lookup_start(lookup);
	}
}

static void on_hosts(struct peer_answer *answer, void *context)
{
	struct resolver *resolver = context;

	receive_file(resolver, &resolver->hosts, answer);
}

static void on_resolv_conf(struct peer_answer *answer, void *context)
{
	struct resolver *resolver = context;

	receive_file(resolver, &resolver->resolv_conf, answer);
}

static void ask_for_file(struct resolver *resolver, const char *name, peer_answer_fn *on_file)
{
	const struct peer_request request = {
		.method = "resolver.read",
		.params = json_pack("{ss}", "file", name),
		.on_answer = on_file,
		.context = resolver,
		.timeout_ms = KEEPER_TIMEOUT_MS,
	};

	resolver->files_awaited++;
	peer_ask(resolver->keeper, &request);
}

struct resolver *resolver_new(struct peer *keeper)
{
	struct resolver *resolver = must_alloc(sizeof(*resolver));

	resolver->keeper = keeper;
	resolver->timer = timer_new(on_timer, resolver);
	STAILQ_INIT(&resolver->waiting);
	return resolver;
}

void resolver_look_up(struct resolver *resolver, const struct host *host, resolver_fn *on_done,
		      void *context)
{
	struct lookup *lookup = must_alloc(sizeof(*lookup));

	*lookup = (struct lookup){
		.resolver = resolver,
		.host = *host,
		.on_done = on_done,
		.context = context,
	};
	if (loop_now_ms() < resolver->stale_at_ms) {
		lookup_start(lookup);
		return;
	}

	STAILQ_INSERT_TAIL(&resolver->waiting, lookup, link);
	if (resolver->files_awaited == 0) {
		ask_for_file(resolver, "hosts", on_hosts);
		ask_for_file(resolver, "resolv.conf", on_resolv_conf);
	}
}
