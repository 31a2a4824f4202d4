#include "manager/config.h"

#include <string.h>

#include "common/field.h"
#include "common/launch.h"
#include "common/node.h"
#include "common/option.h"
#include "common/own.h"
#include "common/state.h"
#include "common/text.h"
#include "manager/method.h"
#include "manager/origin.h"
#include "manager/pool.h"
#include "manager/roots.h"

#define DEFAULT_LISTEN "127.0.0.1:7700"
#define DEFAULT_MAX_SESSIONS 1000
#define DEFAULT_POOL 1
#define DEFAULT_CLIENT_MEMORY_MB 1024
#define CLIENT_MEMORY_MIN_MB 16
#define CLIENT_MEMORY_MAX_MB 1048576
#define MAX_SESSIONS_MAX (LAUNCH_UID_BLOCKS - 1)

static const struct option_spec options[] = {
	{ "listen", 0, OPTION_TEXT, "ADDR:PORT", "Default " DEFAULT_LISTEN ". Port 0 picks one." },
	{ "state-dir", 0, OPTION_TEXT, "DIR", "For sockets and the token. One manager each." },
	{ "data-dir", 0, OPTION_TEXT, "DIR",
	  "For the store and recordings. Default STATE-DIR/data." },
	{ "token-group", 0, OPTION_TEXT, "GROUP", "Let this group read the stored token." },
	{ "share", 0, OPTION_LIST, "NAME=DIR", "A directory that sessions may ask for." },
	{ "image", 0, OPTION_TEXT, "NAME",
	  "For sessions that name none. Default the host's /usr." },
	{ "cgroup", 0, OPTION_TEXT, "PATH", "A delegated cgroup to put sessions beneath." },
	{ "max-sessions", 0, OPTION_INTEGER, "N", "Refuse to create more. Default 1000." },
	{ "pool", 0, OPTION_INTEGER, "N", "Desktops to keep warm. Default 1; 0 for none." },
	{ "client-memory", 0, OPTION_INTEGER, "MIB",
	  "For all clients' messages, calls and answers. Default 1024." },
	{ "map-host", 0, OPTION_LIST, "NAME:PORT=HOST:PORT",
	  "Dial that host for a name that a session allows." },
	{ "allow-private", 0, OPTION_LIST, "CIDR", "Allowed names may resolve into this range." },
	{ "upstream-proxy", 0, OPTION_TEXT, "URL",
	  "Reach hosts through this HTTP proxy. Default $DESKBOX_UPSTREAM_PROXY." },
	{ "upstream-ca", 0, OPTION_TEXT, "FILE",
	  "More authorities to trust, here and in sessions, as PEM." },
	{ "allow-origin", 0, OPTION_LIST, "ORIGIN",
	  "A web app that may connect, and frame the watch page." },
	{ "tls-cert", 0, OPTION_TEXT, "FILE",
	  "Serve TLS with this certificate and its chain, as PEM." },
	{ "tls-key", 0, OPTION_TEXT, "FILE", "That certificate's private key, as PEM." },
	{ "public-url", 0, OPTION_TEXT, "URL",
	  "Where clients reach it, as through a reverse proxy." },
	{ "node", 0, OPTION_TEXT, "NAME", "Its name in a fleet, which starts its sessions' ids." },
	{ "allow-gpu", 0, OPTION_FLAG, NULL, "Let sessions ask for the host's GPUs." },
	{ "keep-sessions", 0, OPTION_FLAG, NULL, "On exit, leave sessions for the next manager." },
	{ "drain-timeout", 0, OPTION_INTEGER, "SECONDS",
	  "Stop a drain that has lasted this long. Default never." },
	{ "log-format", 0, OPTION_TEXT, "FORMAT", "text (the default) or json." },
	{ "print-api", 0, OPTION_FLAG, NULL, "Print what rpc.discover answers, and exit." },
	{ 0 },
};

void config_print_help(FILE *out)
{
	fputs("Usage: deskbox serve [OPTIONS]\n\n"
	      "Run the manager, until SIGINT or SIGTERM. Its token is $DESKBOX_TOKEN, or is "
	      "generated\n"
	      "into the state directory: " STATE_SYSTEM_DIR
	      " for root, else ~/.local/state/deskbox.\n\n"
	      "Options:\n",
	      out);
	option_print_help(out, options);
	fputs("\nExample:\n  deskbox serve --map-host wiki.example.com:80=127.0.0.1:3000\n", out);
}

bool config_serves_in_own_cgroup(char *const *argv)
{
	AUTO_JSON json_t *values = NULL;
	AUTO_JSON json_t *words = NULL;
	struct fault ignored;

	return option_parse(options, argv, false, &values, &words, &ignored) == 0 &&
	       !field_exists(values, "cgroup") && !field_exists(values, "help") &&
	       !field_exists(values, "print-api");
}

static json_t *list_option(json_t *values, const char *name)
{
	if (!field_exists(values, name))
		json_object_set_new(values, name, json_array());
	return json_object_get(values, name);
}

static int default_state_dir(json_t *values, struct fault *fault)
{
	const char *named = getenv("DESKBOX_STATE_DIR");
	AUTO_FREE char *own = state_default_dir();

	if (field_exists(values, "state-dir"))
		return 0;
	if (json_object_set_new(values, "state-dir", json_string(named && *named ? named : own)) <
	    0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "There is no home for the state directory: give --state-dir.");
	return 0;
}

/* It may hold a password, and so leaves the environment before any program is started. */
static int default_upstream(json_t *values, struct fault *fault)
{
	const char *url = getenv("DESKBOX_UPSTREAM_PROXY");

	if (url && *url && !field_exists(values, "upstream-proxy") &&
	    json_object_set_new(values, "upstream-proxy", json_string(url)) < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "DESKBOX_UPSTREAM_PROXY is not UTF-8: percent-encode it.");
	unsetenv("DESKBOX_UPSTREAM_PROXY");
	return 0;
}

/* As from an unset shell variable. Without quotes, the next option is taken for the value. */
static int check_none_is_missing(const json_t *values, struct fault *fault)
{
	for (const struct option_spec *option = options; option->name; option++) {
		const char *value = field_text(values, option->name);

		if (value && (!*value || text_after(value, "--")))
			return fault_set(fault, FAULT_INVALID_PARAMS, "--%s needs a value: %s.",
					 option->name, option->value);
	}
	return 0;
}

static int check_node(const char *name, struct fault *fault)
{
	if (!name || node_name_is_valid(name))
		return 0;
	return fault_set(fault, FAULT_INVALID_PARAMS,
			 "--node takes up to %d lower-case letters, digits and inner hyphens, such "
			 "as node-1, not \"%s\".",
			 NODE_NAME_MAX, name);
}

static int check_values(const json_t *values, const json_t *words, struct fault *fault)
{
	json_int_t max_sessions = field_integer(values, "max-sessions");
	json_int_t drain_timeout_s = field_integer(values, "drain-timeout");
	json_int_t pool = field_integer(values, "pool");
	json_int_t client_memory_mb = field_integer(values, "client-memory");
	const json_t *origin;
	size_t i;

	if (json_array_size(words) > 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "serve takes only options, not \"%s\"; try --help.",
				 json_string_value(json_array_get(words, 0)));
	if (field_exists(values, "max-sessions") &&
	    (max_sessions < 1 || max_sessions > MAX_SESSIONS_MAX))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--max-sessions must be from 1 to %d.", MAX_SESSIONS_MAX);
	if (pool < 0 || pool > POOL_SIZE_MAX)
		return fault_set(fault, FAULT_INVALID_PARAMS, "--pool must be from 0 to %d.",
				 POOL_SIZE_MAX);
	if (field_exists(values, "client-memory") &&
	    (client_memory_mb < CLIENT_MEMORY_MIN_MB || client_memory_mb > CLIENT_MEMORY_MAX_MB))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--client-memory must be from %d to %d.", CLIENT_MEMORY_MIN_MB,
				 CLIENT_MEMORY_MAX_MB);
	if (field_exists(values, "drain-timeout") &&
	    (drain_timeout_s < 1 || drain_timeout_s > (json_int_t)METHOD_LIFETIME_MAX_S))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--drain-timeout must be from 1 to %d.", METHOD_LIFETIME_MAX_S);
	json_array_foreach(json_object_get(values, "allow-origin"), i, origin)
		if (origin_check("allow-origin", json_string_value(origin), fault) < 0)
			return -EINVAL;
	return 0;
}

static int read_serving(struct config *config, struct fault *fault)
{
	const char *public_url = field_text(config->values, "public-url");

	config->tls_cert = field_text(config->values, "tls-cert");
	config->tls_key = field_text(config->values, "tls-key");
	if (!config->tls_cert != !config->tls_key)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--tls-cert and --tls-key go together: give %s too.",
				 config->tls_cert ? "--tls-key" : "--tls-cert");
	return public_url ? public_url_parse(public_url, &config->public_url, fault) : 0;
}

static int read_log_format(struct config *config, struct fault *fault)
{
	const char *format = field_text(config->values, "log-format") ?: "text";

	config->logs_json = text_equal(format, "json");
	if (config->logs_json || text_equal(format, "text"))
		return 0;
	return fault_set(fault, FAULT_INVALID_PARAMS, "--log-format is text or json, not \"%s\".",
			 format);
}

int config_parse(struct config *config, char *const *argv, struct fault *fault)
{
	AUTO_JSON json_t *words = NULL;

	*config = (struct config){ 0 };
	if (option_parse(options, argv, false, &config->values, &words, fault) < 0 ||
	    read_log_format(config, fault) < 0 ||
	    check_none_is_missing(config->values, fault) < 0 ||
	    check_values(config->values, words, fault) < 0 || read_serving(config, fault) < 0 ||
	    check_node(field_text(config->values, "node"), fault) < 0 ||
	    default_upstream(config->values, fault) < 0 ||
	    default_state_dir(config->values, fault) < 0)
		return -EINVAL;

	json_t *values = config->values;
	config->listen = field_text(values, "listen") ?: DEFAULT_LISTEN;
	config->state_dir = field_text(values, "state-dir");
	config->data_dir = field_text(values, "data-dir");
	config->node = field_text(values, "node");
	config->image = field_text(values, "image");
	config->token_group = field_text(values, "token-group");
	config->cgroup = field_text(values, "cgroup");
	config->upstream_proxy = field_text(values, "upstream-proxy");
	config->max_sessions =
		(size_t)field_integer(values, "max-sessions") ?: DEFAULT_MAX_SESSIONS;
	config->pool =
		field_exists(values, "pool") ? (size_t)field_integer(values, "pool") : DEFAULT_POOL;
	config->client_memory_mb =
		(size_t)field_integer(values, "client-memory") ?: DEFAULT_CLIENT_MEMORY_MB;
	config->drain_timeout_s = (double)field_integer(values, "drain-timeout");
	config->allow_gpu = field_is_true(values, "allow-gpu");
	config->keep_sessions = field_is_true(values, "keep-sessions");
	config->help = field_is_true(values, "help");
	config->print_api = field_is_true(values, "print-api");
	config->shares = list_option(values, "share");
	config->map_hosts = list_option(values, "map-host");
	config->allow_private = list_option(values, "allow-private");
	config->allow_origins = list_option(values, "allow-origin");
	config->upstream_ca = list_option(values, "upstream-certificates");

	const char *ca_path = field_text(values, "upstream-ca");
	return ca_path ? roots_read(ca_path, config->upstream_ca, fault) : 0;
}

void config_finish(struct config *config)
{
	json_decref(take_ptr(&config->values));
}
