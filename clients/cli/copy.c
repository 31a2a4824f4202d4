#include "clients/cli/copy.h"

#include <string.h>

#include "clients/cli/http.h"
#include "common/filename.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/percent.h"
#include "common/text.h"

void copy_complain(struct copy *copy, const struct fault *fault)
{
	AUTO_FREE char *message = filename_unescape(fault->message);

	/* The calls that were under way would all say the same. */
	if (copy->must_stop)
		return;
	progress_erase(&copy->progress);
	copy->progress.file_done = copy->progress.file_size = 0;
	copy->has_failed = true;
	copy->must_stop = fault->kind != FAULT_FILE_NOT_FOUND &&
			  fault->kind != FAULT_PERMISSION_DENIED &&
			  fault->kind != FAULT_IS_DIRECTORY && fault->kind != FAULT_INVALID_PATH;
	if (copy->must_stop && copy->stop_cause)
		fault_format(copy->stop_cause, fault->kind, "%s", message);
	else
		log_line("%s", message);
}

void copy_complain_locally(struct copy *copy, int error, const char *verb, const char *path)
{
	bool is_full = error == -ENOSPC || error == -EDQUOT;
	struct fault fault;

	fault_format(&fault, is_full ? FAULT_NO_SPACE : FAULT_INVALID_PATH, "Cannot %s %s: %s.",
		     verb, path,
		     error == -EXDEV ? "it leads out of the destination" : strerror(-error));
	copy_complain(copy, &fault);
}

void copy_skip_special(struct copy *copy, const char *path)
{
	struct fault fault;

	fault_format(&fault, FAULT_INVALID_PATH,
		     "Cannot copy %s: it is a FIFO, a socket or a device.", path);
	copy_complain(copy, &fault);
}

json_t *copy_params(const char *path)
{
	AUTO_FREE char *text = filename_escape(path);

	return json_pack("{ss}", "path", text);
}

int copy_call(struct copy *copy, const char *method, json_t *params, struct client_answer *ret)
{
	int r = invocation_call(copy->invocation, method, params, ret);

	if (r < 0)
		copy_complain(copy, &copy->invocation->fault);
	return r;
}

static void await_fewer_calls(struct copy *copy, size_t count)
{
	copy->is_waiting = true;
	while (copy->call_count >= count)
		loop_run();
	copy->is_waiting = false;
}

void copy_await_calls(struct copy *copy)
{
	await_fewer_calls(copy, 1);
}

void copy_begin_call(struct copy *copy, struct client_request *request, client_answer_fn *on_answer,
		     void *context)
{
	struct fault fault;

	await_fewer_calls(copy, COPY_CALLS_MAX);
	copy->call_count++;
	request->session = copy->invocation->session;
	if (client_send(&copy->invocation->client, request, on_answer, context, &fault) < 0)
		on_answer(context, NULL, &fault);
}

void copy_end_call(struct copy *copy)
{
	copy->call_count--;
	if (copy->is_waiting)
		loop_stop();
}

static void on_progress(void *progress, size_t size, uint64_t total)
{
	progress_add(progress, size, total);
}

/* A PUT if there is a status. */
static int stream(struct copy *copy, const char *remote, int fd, const char *local,
		  const struct stat *status)
{
	AUTO_BUFFER struct buffer route = { 0 };
	struct fault fault;

	/* The loop stands still meanwhile, and would keep their answers waiting. */
	copy_await_calls(copy);
	if (copy->must_stop)
		return -ECANCELED;

	int r = buffer_printf(&route, "/v1/sessions/%s/files?", copy->invocation->session);
	if (r == 0 && status)
		r = buffer_printf(&route, "mode=%o&", status->st_mode & ACCESSPERMS);
	r = r ?: buffer_append_text(&route, "path=") ?: percent_encode(&route, remote);

	const struct http_transfer transfer = {
		&copy->invocation->client.endpoint,
		(const char *)route.data,
		fd,
		local,
		on_progress,
		&copy->progress,
	};
	if (r < 0)
		fault_errno(&fault, r, "Cannot build the request");
	else if (status)
		r = http_put(&transfer, (uint64_t)status->st_size, &fault);
	else
		r = http_get(&transfer, &fault);
	if (r < 0)
		copy_complain(copy, &fault);
	return r;
}

int copy_get(struct copy *copy, const char *remote, int fd, const char *local)
{
	return stream(copy, remote, fd, local, NULL);
}

int copy_put(struct copy *copy, const char *remote, int fd, const char *local,
	     const struct stat *status)
{
	return stream(copy, remote, fd, local, status);
}

char *copy_last_name(const char *path)
{
	AUTO_FREE char *trimmed = must_strdup(path);

	for (size_t length = strlen(trimmed); length > 0 && trimmed[length - 1] == '/';)
		trimmed[--length] = '\0';

	const char *name = basename(trimmed);
	return must_strdup(text_equal(name, ".") || text_equal(name, "..") ? "" : name);
}

char *copy_join(const char *path, const char *name)
{
	bool needs_slash = path[0] && name[0] && path[strlen(path) - 1] != '/';

	return must_format("%s%s%s", path, needs_slash ? "/" : "", name);
}
