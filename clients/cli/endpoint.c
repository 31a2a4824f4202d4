#include "clients/cli/endpoint.h"

#include <fcntl.h>
#include <string.h>

#include "clients/cli/environment.h"
#include "common/file.h"
#include "common/own.h"
#include "common/state.h"

#define STATE_FILE_MAX 4096

/* What the environment has left for a state directory to supply. */
struct search {
	struct endpoint endpoint;
	bool needs_url;
	bool needs_token;
};

/* The token goes in a header, where a space or a line break would change its meaning. */
static int set_token(struct endpoint *endpoint, const char *token, const char *source,
		     struct fault *fault)
{
	size_t length = 0;

	while (token[length] > ' ' && token[length] <= '~')
		length++;
	if (length == 0 || token[length] || length >= sizeof(endpoint->token))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "%s does not hold a token, which is one word of printable ASCII.",
				 source);
	memcpy(endpoint->token, token, length + 1);
	return 0;
}

/* A bad URL is not quoted: it may be a watch URL, with a ticket in it. */
static int set_url(struct url *url, const char *text, const char *source, struct fault *fault)
{
	if (url_parse(text, url) < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "%s does not hold a manager's URL, such as http://127.0.0.1:7700.",
				 source);
	return 0;
}

static int read_line(const char *path, struct buffer *line, struct fault *fault)
{
	int r = file_read(AT_FDCWD, path, STATE_FILE_MAX, line);

	if (r < 0) {
		fault_format(fault, FAULT_PERMISSION_DENIED,
			     "Cannot read %s (%s); run this as the user who started the manager "
			     "or one in that file's group, or set DESKBOX_URL and DESKBOX_TOKEN.",
			     path, strerror(-r));
		return r;
	}
	*strchrnul((char *)line->data, '\n') = '\0';
	return 0;
}

/* Returns 1 if the directory completes the search, and 0 if it is not that of the manager. */
static int try_directory(const char *directory, struct search *search, struct fault *fault)
{
	AUTO_FREE char *url_path = must_format("%s/%s", directory, STATE_URL_FILE);
	AUTO_FREE char *token_path = must_format("%s/%s", directory, STATE_TOKEN_FILE);
	AUTO_BUFFER struct buffer url_line = { 0 };
	AUTO_BUFFER struct buffer token_line = { 0 };
	struct url url;

	int r = read_line(url_path, &url_line, fault);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	if (url_line.size == 0 || !state_is_served(directory))
		return 0;
	if (set_url(&url, (const char *)url_line.data, url_path, fault) < 0)
		return -EINVAL;
	if (!search->needs_url && !url_equal(&url, &search->endpoint.url))
		return 0;

	search->endpoint.url = url;
	if (!search->needs_token)
		return 1;

	r = read_line(token_path, &token_line, fault);
	if (r == 0)
		r = set_token(&search->endpoint, (const char *)token_line.data, token_path, fault);
	return r < 0 ? r : 1;
}

static int try_usual_directories(struct search *search, struct fault *fault)
{
	AUTO_FREE char *user_dir = state_user_dir();

	int r = user_dir ? try_directory(user_dir, search, fault) : 0;
	return r != 0 ? r : try_directory(STATE_SYSTEM_DIR, search, fault);
}

static int complete(const char *state_dir, struct search *search, struct fault *fault)
{
	int r = state_dir ? try_directory(state_dir, search, fault)
			  : try_usual_directories(search, fault);
	if (r != 0)
		return r < 0 ? r : 0;

	if (!search->needs_url)
		return fault_set(fault, FAULT_NOT_FOUND,
				 "No local manager has the URL in DESKBOX_URL, so its token is not "
				 "known; set DESKBOX_TOKEN too.");
	if (state_dir)
		return fault_set(fault, FAULT_NOT_FOUND,
				 "No manager is running in %s; start one with "
				 "`deskbox serve --state-dir %s`.",
				 state_dir, state_dir);
	return fault_set(fault, FAULT_NOT_FOUND,
			 "No manager is running; start one with `deskbox serve`, or set "
			 "DESKBOX_URL and DESKBOX_TOKEN.");
}

int endpoint_find(const char *state_dir, struct endpoint *ret, struct fault *fault)
{
	const char *url = environment_get("DESKBOX_URL");
	const char *token = environment_get("DESKBOX_TOKEN");
	struct search search = {
		.endpoint.token_is_from_file = !token,
		.needs_url = !url,
		.needs_token = !token,
	};
	int r = 0;

	if (!state_dir)
		state_dir = environment_get("DESKBOX_STATE_DIR");
	if (url)
		r = set_url(&search.endpoint.url, url, "DESKBOX_URL", fault);
	if (token && r == 0)
		r = set_token(&search.endpoint, token, "DESKBOX_TOKEN", fault);
	if ((!url || !token) && r == 0)
		r = complete(state_dir, &search, fault);
	if (r == 0)
		*ret = search.endpoint;
	return r;
}
