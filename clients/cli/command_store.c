/* `deskbox image` and `deskbox snapshot`, with the ls and rm of each. */
#include "clients/cli/output.h"
#include "clients/cli/store.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"

/* "sha256:" and twelve digits. */
#define DIGEST_SHOWN 19

static const struct option_spec ls_options[] = { STORE_OPTION, COMMAND_OPTION_JSON, { 0 } };
static const struct option_spec rm_options[] = { STORE_OPTION, { 0 } };

static json_t *make_row(const json_t *entry)
{
	const char *name = field_text(entry, "name");
	const char *digest = field_text(entry, "digest");

	if (field_exists(entry, "error"))
		return json_pack("[ssss]", name, "-", "-", field_text(entry, "error"));
	return json_pack(
		"[sooo]", name, output_format_size(field_number(entry, "size")),
		output_format_time(field_number(entry, "created")),
		digest ? json_sprintf("%.*s", DIGEST_SHOWN, digest)
		       : json_sprintf("%s%s", field_text(entry, "image") ?: "-",
				      field_exists(entry, "warning") ? " (base changed)" : ""));
}

static int print_table(const json_t *entries, const char *last_column, struct fault *fault)
{
	return output_table(json_pack("[ssss]", "NAME", "SIZE", "CREATED", last_column), entries,
			    make_row, fault);
}

static int list(struct invocation *invocation, const char *method, const char *member,
		const char *last_column)
{
	AUTO_JSON json_t *result = NULL;

	int r = store_call(invocation, method, json_object(), &result);
	if (r != 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(result, &invocation->fault);
	return print_table(json_object_get(result, member), last_column, &invocation->fault);
}

static int list_images(struct invocation *invocation)
{
	return list(invocation, "image.list", "images", "DIGEST");
}

static int list_snapshots(struct invocation *invocation)
{
	return list(invocation, "snapshot.list", "snapshots", "IMAGE");
}

/* One that fails does not keep the others from being removed. */
static int remove_each(struct invocation *invocation, const char *method,
		       int (*call)(struct invocation *, const char *, json_t *, json_t **))
{
	int status = EXIT_SUCCESS;

	for (size_t i = 0; invocation_word(invocation, i); i++) {
		AUTO_JSON json_t *result = NULL;

		int r = call(invocation, method,
			     json_pack("{ss}", "name", invocation_word(invocation, i)), &result);
		if (r == EXIT_USAGE)
			return r;
		if (r < 0)
			log_line("%s", invocation->fault.message);
		if (r != 0)
			status = EXIT_FAILURE;
	}
	return status;
}

static int remove_images(struct invocation *invocation)
{
	return remove_each(invocation, "image.delete", store_call_locally);
}

static int remove_snapshots(struct invocation *invocation)
{
	return remove_each(invocation, "snapshot.delete", store_call);
}

static const struct command image_ls = {
	.name = "image ls",
	.summary = "List the images.",
	.example = "deskbox image ls\n",
	.options = ls_options,
	.run = list_images,
};

static const struct command image_rm = {
	.name = "image rm",
	.summary = "Remove images from this machine's store.",
	.usage = "NAME...",
	.details = "An image's files stay while a session or a snapshot needs them.\n",
	.example = "deskbox image rm python\n",
	.options = rm_options,
	.words_min = 1,
	.words_max = COMMAND_WORDS_ANY,
	.run = remove_images,
};

static const struct command snapshot_ls = {
	.name = "snapshot ls",
	.summary = "List the snapshots.",
	.example = "deskbox snapshot ls\n",
	.options = ls_options,
	.run = list_snapshots,
};

static const struct command snapshot_rm = {
	.name = "snapshot rm",
	.summary = "Remove snapshots.",
	.usage = "NAME...",
	.details = "A snapshot's files stay while a session or another snapshot needs them.\n",
	.example = "deskbox snapshot rm logged-in\n",
	.options = rm_options,
	.words_min = 1,
	.words_max = COMMAND_WORDS_ANY,
	.run = remove_snapshots,
};

/* A verb of deskbox-store, which parses its arguments and prints its help itself. */
#define STORE_VERB(words, text)                                              \
	&(const struct command)                                              \
	{                                                                    \
		.name = (words), .summary = (text), .program = STORE_PROGRAM \
	}

/* clang-format off */
static const struct command *const image_commands[] = {
	STORE_VERB("image build", "Make an image of Debian, with packages and a script."),
	STORE_VERB("image import", "Make an image from a container image's archive, or a tarball."),
	&image_ls,
	&image_rm,
	NULL,
};

static const struct command *const snapshot_commands[] = {
	&command_snapshot_create,
	STORE_VERB("snapshot export", "Write a snapshot to an OCI archive, for another store."),
	STORE_VERB("snapshot import", "Add an exported snapshot to this machine's store."),
	&snapshot_ls,
	&snapshot_rm,
	NULL,
};
/* clang-format on */

const struct command command_image = {
	.name = "image",
	.summary = "Manage the root file systems that sessions can start from.",
	.example = "deskbox image ls\n"
		   "deskbox create --image python\n",
	.members = image_commands,
};

const struct command command_snapshot = {
	.name = "snapshot",
	.summary = "Manage the saved files of sessions, which others can start from.",
	.example = "deskbox snapshot ls\n"
		   "deskbox create --snapshot logged-in\n",
	.members = snapshot_commands,
};
