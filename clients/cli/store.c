#include "clients/cli/store.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "clients/cli/environment.h"
#include "common/field.h"
#include "common/file.h"
#include "common/log.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/state.h"

static const char *named_state_dir(const struct invocation *invocation)
{
	return field_text(invocation->options, "state-dir") ?: environment_get("DESKBOX_STATE_DIR");
}

static bool has_local_manager(const struct invocation *invocation)
{
	const char *named = named_state_dir(invocation);
	AUTO_FREE char *served = named ? NULL : state_served_dir();

	return named ? state_is_served(named) : served != NULL;
}

static pid_t start_store(const struct invocation *invocation, const char *method,
			 const char *params, int output_fd)
{
	const char *data_dir = field_text(invocation->options, "data-dir");
	const char *dir = data_dir ?: named_state_dir(invocation);
	const char *option = !dir ? NULL : data_dir ? "--data-dir" : "--state-dir";
	const char *const argv[] = { "deskbox-store", "call", method, params, option, dir, NULL };
	const int fds[] = { -1, output_fd, STDERR_FILENO };

	AUTO_CLOSE int program_fd = spawn_open_beside_self(STORE_PROGRAM, O_PATH);
	pid_t pid = program_fd < 0 ? program_fd : spawn_fork();
	if (pid != 0)
		return pid;

	if (spawn_arrange(fds, ARRAY_SIZE(fds), &program_fd) == 0)
		fexecve(program_fd, (char *const *)argv, environ);
	log_errno(-errno, "Cannot run " STORE_PROGRAM);
	_exit(EXIT_FAILURE);
}

static int run_store(struct invocation *invocation, const char *method, const json_t *params,
		     json_t **ret)
{
	AUTO_FREE char *text = json_dumps(params, JSON_COMPACT);
	AUTO_BUFFER struct buffer output = { 0 };
	int ends[2], status = 0;

	if (!text || pipe2(ends, O_CLOEXEC) < 0)
		return fault_errno(&invocation->fault, -errno, "Cannot run " STORE_PROGRAM);

	AUTO_CLOSE int reader = ends[0];
	pid_t pid = start_store(invocation, method, text, ends[1]);
	close(ends[1]);
	if (pid < 0)
		return fault_errno(&invocation->fault, pid, "Cannot run " STORE_PROGRAM);

	int r = file_read_all(reader, MESSAGE_MAX, &output);
	close_fd(&reader);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (spawn_exit_code(status) == EXIT_FAILURE)
		return EXIT_FAILURE;

	*ret = r < 0 ? NULL : json_loadb((const char *)output.data, output.size, 0, NULL);
	if (!*ret)
		return fault_set(&invocation->fault, FAULT_INTERNAL,
				 "The store ended with status %d, and gave no result.",
				 spawn_exit_code(status));
	return 0;
}

int store_call_locally(struct invocation *invocation, const char *method, json_t *params,
		       json_t **ret)
{
	AUTO_JSON json_t *taken = params;

	if (environment_get("DESKBOX_URL") && !field_exists(invocation->options, "data-dir") &&
	    !named_state_dir(invocation))
		return invocation_refuse("`deskbox %s` works on this machine, not through "
					 "DESKBOX_URL: unset that, or give --data-dir.",
					 invocation->command->name);
	return run_store(invocation, method, taken, ret);
}

int store_call(struct invocation *invocation, const char *method, json_t *params, json_t **ret)
{
	AUTO_JSON json_t *taken = params;
	AUTO_ANSWER struct client_answer answer = { 0 };

	if (field_exists(invocation->options, "data-dir") ||
	    (!environment_get("DESKBOX_URL") && !has_local_manager(invocation)))
		return run_store(invocation, method, taken, ret);

	int r = invocation_find_manager(invocation);
	if (r != 0)
		return r;

	struct client_request request = { .method = method, .params = take_ptr(&taken) };
	r = client_call(&invocation->client, &request, &answer, &invocation->fault);
	if (r == 0)
		*ret = json_incref(answer.result);
	return r;
}
