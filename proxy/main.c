/*
 * deskbox-proxy: one session's only way out. It answers the session's DNS queries with made-up
 * addresses, learns from each connection's address which name was meant, and dials the names that
 * the policy allows.
 *
 * It trusts the keeper, which gives it its sockets and the host's settings, and the
 * manager, which gives it the policy and the secrets. It trusts no byte from the session, from a
 * name server or from a server or an upstream proxy. It reads those only after it has given up the
 * file system, all privileges and most system calls; of the host it keeps the network alone. If it
 * dies, the session has no network until it is back.
 */
#include <sys/resource.h>

#include "common/field.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/option.h"
#include "common/own.h"
#include "common/service.h"
#include "common/worker.h"
#include "proxy/control.h"
#include "proxy/filter.h"

static const struct option_spec options[] = {
	{ "check", 0, OPTION_FLAG, NULL, "Check the other options, and exit." },
	{ "map-host", 0, OPTION_LIST, "NAME:PORT=HOST:PORT", "As for deskbox serve." },
	{ "allow-private", 0, OPTION_LIST, "CIDR", "As for deskbox serve." },
	{ "upstream-proxy", 0, OPTION_FLAG, NULL, "Its URL is on standard input." },
	{ 0 },
};

static int check_upstream(struct fault *fault)
{
	char url[UPSTREAM_URL_MAX + 2] = "";
	struct upstream upstream;

	if (fread(url, 1, sizeof(url) - 1, stdin) == 0 && ferror(stdin))
		return fault_errno(fault, -errno, "Cannot read the upstream proxy's URL");
	return upstream_parse(url, &upstream, fault);
}

static int check_options(char *const *argv, struct fault *fault)
{
	AUTO_JSON json_t *values = NULL;
	AUTO_JSON json_t *words = NULL;
	struct routes routes;

	int r = option_parse(options, argv, false, &values, &words, fault);
	if (r < 0)
		return r;

	if (field_is_true(values, "help")) {
		puts("A session's keeper starts this program, with no options.\n");
		option_print_help(stdout, options);
		return 0;
	}
	if (!field_is_true(values, "check") || json_array_size(words) > 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The proxy takes only --check and its options; try --help.");

	if (field_is_true(values, "upstream-proxy") && check_upstream(fault) < 0)
		return -EINVAL;

	r = routes_parse(json_object_get(values, "map-host"),
			 json_object_get(values, "allow-private"), &routes, fault);
	if (r == 0)
		routes_finish(&routes);
	return r;
}

/* The usual soft limit of 1024 would be reached long before the limit on connections. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Returns only if it cannot start. */
static int serve(struct fault *fault)
{
	static struct proxy proxy;
	static struct control control = { .proxy = &proxy };
	const struct peer_options manager = {
		.name = "manager",
		.methods = control_methods,
		.context = &control,
	};

	/* The session chooses the keys of the name table, and the seed comes from /dev/urandom. */
	json_object_seed(0);
	raise_descriptor_limit();

	int r = worker_confine(true) ?: filter_load();
	if (r < 0)
		return fault_errno(fault, r, "Cannot confine the proxy");

	struct peer *keeper = worker_connect_keeper();
	r = memory_map(WORKER_FD_MEMORY, &control.memory);
	if (r < 0)
		return fault_errno(fault, r, "Cannot map the proxy's memory");

	proxy.trust = trust_new(&control.memory->authority, keeper);
	if (!proxy.trust)
		return fault_errno(fault, -ENOMEM,
				   "Cannot make the session's certificate authority");

	names_init(&proxy.names, &control.memory->names);
	proxy.audit = &control.memory->audit;
	proxy.dialer.resolver = resolver_new(keeper);
	proxy.notices.keeper = keeper;
	control.gateway = gateway_new(&proxy, keeper, &control.memory->ports);

	r = control_restore(&control, fault);
	if (r < 0)
		return r;
	if (!service_new(WORKER_FD_LISTENER, &manager))
		return fault_errno(fault, -EBADF, "Cannot listen for the manager");

	loop_run();
	return fault_set(fault, FAULT_INTERNAL, "The proxy has nothing left to wait for.");
}

int main(int argc, char **argv)
{
	struct fault fault;

	if (argc > 1) {
		/* What --check says is read by someone who ran deskbox serve. */
		log_inherit("proxy");
		if (check_options(argv + 1, &fault) == 0)
			return EXIT_SUCCESS;
		log_line("%s", fault.message);
		return EXIT_USAGE;
	}

	log_init("deskbox-proxy");
	serve(&fault);
	log_line("%s", fault.message);

	/* Not a return: the leak checker of a sanitizer build cannot run without /proc. */
	_exit(EXIT_FAILURE);
}
