#include "session/store/verb.h"

#include <fcntl.h>
#include <string.h>

#include "common/field.h"
#include "common/file.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/state.h"
#include "common/text.h"
#include "session/layer.h"
#include "session/storejob.h"

/* clang-format off */
static const struct verb *const verbs[] = {
	&verb_serve,
	&verb_call,
	&verb_collect,
	&verb_image_build,
	&verb_image_import,
	&verb_save,
	&verb_snapshot_export,
	&verb_snapshot_import,
};
/* clang-format on */

static const struct option_spec local_options[] = {
	{ "data-dir", 0, OPTION_TEXT, "DIR", "Use the store in this data directory." },
	{ "state-dir", 0, OPTION_TEXT, "DIR",
	  "Use that of the manager with this state directory." },
};

const struct verb *verb_find(char *const *argv, char *const **ret_rest)
{
	for (size_t i = 0; argv[0] && i < ARRAY_SIZE(verbs); i++) {
		const char *rest = text_after(verbs[i]->name, argv[0]);

		if (rest && (!*rest || (*rest == ' ' && text_equal(rest + 1, argv[1])))) {
			*ret_rest = argv + (*rest ? 2 : 1);
			return verbs[i];
		}
	}
	return NULL;
}

struct option_spec *verb_options(const struct verb *verb)
{
	size_t count = 0;

	while (verb->options && verb->options[count].name)
		count++;

	struct option_spec *options =
		must_alloc((count + ARRAY_SIZE(local_options) + 1) * sizeof(*options));
	for (size_t i = 0; i < count; i++)
		options[i] = verb->options[i];
	if (!verb->is_internal)
		memcpy(options + count, local_options, sizeof(local_options));
	return options;
}

void verb_print_help(FILE *out, const struct verb *verb)
{
	AUTO_FREE struct option_spec *options = verb_options(verb);

	option_print_page(out, &(struct option_page){ verb->name, verb->usage, verb->summary,
						      verb->details, options, verb->example });
}

const char *job_word(const struct job *job, size_t index)
{
	return json_string_value(json_array_get(job->words, index));
}

static const char *named_state_dir(const struct job *job)
{
	const char *variable = getenv("DESKBOX_STATE_DIR");

	return field_text(job->options, "state-dir") ?: variable && *variable ? variable : NULL;
}

int job_check_is_meant_here(struct job *job)
{
	const char *url = getenv("DESKBOX_URL");

	if (job->verb->is_internal || !url || !*url || field_exists(job->options, "data-dir") ||
	    named_state_dir(job))
		return 0;
	return fault_set(&job->fault, FAULT_INVALID_PARAMS,
			 "`deskbox %s` works on this machine, not through DESKBOX_URL: unset that, "
			 "or give --data-dir.",
			 job->verb->name);
}

static char *find_data_dir(const struct job *job)
{
	const char *named = field_text(job->options, "data-dir");

	return named ? must_strdup(named) : state_local_data_dir(named_state_dir(job));
}

static int open_local(struct job *job, bool create)
{
	const char *named = field_text(job->options, "data-dir") ?: named_state_dir(job);

	AUTO_FREE char *path = find_data_dir(job);
	if (!path)
		return fault_set(&job->fault, FAULT_INVALID_PATH,
				 "There is no home directory: give --data-dir.");
	if (!create && named && access(named, F_OK) < 0)
		return fault_errno(&job->fault, -errno, "Cannot open %s", named);

	int r = create ? file_make_directories(AT_FDCWD, path, 0755) : 0;
	job->data_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (job->data_fd < 0 && (create || errno != ENOENT))
		return fault_errno(&job->fault, r ?: -errno, "Cannot open %s", path);
	return 0;
}

int job_open(struct job *job, bool create)
{
	catalog_finish(&job->catalog);
	if (job->verb->is_internal)
		job->data_fd = STORE_FD_DATA;
	if (job->data_fd < 0 && open_local(job, create) < 0)
		return -EINVAL;
	return job->data_fd < 0 ? 0
				: catalog_open(&job->catalog, job->data_fd, create, &job->fault);
}

void job_collect(struct job *job)
{
	struct fault fault;

	if (layer_collect(&job->catalog, &fault) < 0)
		log_warning("the store's unused layers stay. %s", fault.message);
}

static void on_hangup(struct peer *peer, void *context)
{
	(void)peer;
	(void)context;
	loop_stop();
}

int job_serve(struct job *job, struct peer_options options)
{
	options.on_close = on_hangup;

	struct peer *caller = peer_new(STORE_FD_CALLER, &options);
	if (!caller)
		return fault_set(&job->fault, FAULT_INTERNAL, "The store has no caller.");
	loop_run();
	peer_free(caller);
	return 0;
}
