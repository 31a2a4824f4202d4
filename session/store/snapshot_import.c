#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"
#include "session/base.h"
#include "session/stack.h"
#include "session/store/label.h"
#include "session/store/unpacker.h"

static const struct option_spec options[] = {
	{ "replace", 0, OPTION_FLAG, NULL, "Replace a snapshot of that name." },
	{ "image", 0, OPTION_TEXT, "NAME", "Put it on this image, in place of the one it names." },
	UNPACKER_OPTIONS,
	{ 0 },
};

struct arrival {
	struct job *job;
	struct label label; /* Borrows from the archive's manifest. */
	const char *name;
	struct stack base; /* Holds the image, if there is one. */
};

static bool has_digest(const struct catalog *catalog, const char *name, const char *digest)
{
	AUTO_JSON json_t *record = NULL;
	struct fault ignored;

	return catalog_read(catalog, RECORD_IMAGE, name, &record, &ignored) == 0 &&
	       text_equal(field_text(record, "digest"), digest);
}

/* The very image, under whatever name, comes before another that has its name. Borrowed. */
static const char *choose_image(const struct catalog *catalog, const json_t *names,
				const struct label *label)
{
	const char *namesake = NULL;

	if (has_digest(catalog, label->image, label->digest))
		return label->image;
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));

		if (has_digest(catalog, name, label->digest))
			return name;
		if (text_equal(name, label->image))
			namesake = name;
	}
	return namesake;
}

static int hold_base(struct arrival *arrival, struct fault *fault)
{
	const struct label *label = &arrival->label;
	const struct job *job = arrival->job;
	const char *image = field_text(job->options, "image");
	AUTO_JSON json_t *names = NULL;

	if (!label->image)
		return image ? fault_set(fault, FAULT_INVALID_PARAMS,
					 "The snapshot was taken on the host's /usr: leave --image "
					 "out.")
			     : 0;
	if (catalog_names(&job->catalog, RECORD_IMAGE, &names, fault) < 0)
		return -EINVAL;

	image = image ?: choose_image(&job->catalog, names, label);
	if (!image)
		return fault_set(
			fault, FAULT_NOT_FOUND,
			"The snapshot was taken on the image \"%s\" (%s), which this store "
			"lacks. First run `deskbox image import %s FILE` on that image's "
			"archive, or build it again, or name another with --image.",
			label->image, label->digest, label->image);
	return stack_open(&arrival->base, job->data_fd, image, NULL, fault);
}

static int check_name(const struct job *job, const char *name, struct fault *fault)
{
	return store_check_name("snapshot", name, fault)
		       ?: catalog_check_vacancy(&job->catalog, RECORD_SNAPSHOT, name,
						field_is_true(job->options, "replace"), fault);
}

static int on_manifest(const json_t *about, void *context, struct fault *fault)
{
	const json_t *manifest = json_object_get(about, "manifest");
	struct arrival *arrival = context;

	if (label_parse(json_object_get(manifest, "annotations"), &arrival->label, fault) < 0)
		return -EINVAL;
	arrival->name = arrival->name ?: arrival->label.name;
	return check_name(arrival->job, arrival->name, fault) ?: hold_base(arrival, fault);
}

static json_t *make_record(const struct arrival *arrival, const struct unpacked *unpacked)
{
	const struct label *label = &arrival->label;
	json_t *image = arrival->base.image;
	json_t *layers = json_array();

	for (size_t i = unpacked->draft_count; i > 0; i--)
		json_array_append_new(layers, json_string(unpacked->drafts[i - 1].layer.id));

	bool has_changed = image && !text_equal(field_text(image, "digest"), label->digest);
	return json_pack(
		"{sf sI so so so*}", "created", label->created, "size", (json_int_t)unpacked->size,
		"layers", layers, "base",
		json_incref(image) ?: json_pack("{ss?}", "host", label->host), "taken_on",
		has_changed ? json_pack("{ss ss}", "image", label->image, "digest", label->digest)
			    : NULL);
}

static int publish(const struct arrival *arrival, const struct unpacked *unpacked)
{
	struct job *job = arrival->job;
	AUTO_JSON json_t *record = make_record(arrival, unpacked);
	const struct publication publication = {
		.kind = RECORD_SNAPSHOT,
		.name = arrival->name,
		.replace = field_is_true(job->options, "replace"),
		.record = record,
		.drafts = unpacked->drafts,
		.draft_count = unpacked->draft_count,
	};

	if (draft_publish(&job->catalog, &publication, &job->fault) < 0)
		return -EINVAL;

	AUTO_JSON json_t *warning = base_warning(arrival->name, record);
	if (warning)
		log_warning("%s", json_string_value(warning));
	printf("%s\n", arrival->name);
	return EXIT_SUCCESS;
}

static int import(struct job *job)
{
	struct arrival arrival = { .job = job, .name = job_word(job, 1), .base = STACK_EMPTY };
	AUTO_UNPACKED struct unpacked unpacked = { 0 };

	AUTO_CLOSE int fd = unpacker_open(job_word(job, 0), &job->fault);
	if (fd < 0 || job_open(job, true) < 0 ||
	    (arrival.name && check_name(job, arrival.name, &job->fault) < 0))
		return -EINVAL;

	/* An import that was killed may have left the room that this one needs. */
	job_collect(job);

	const struct unpacker_request request = {
		.archive_fd = fd,
		.keeps_layers = true,
		.check = on_manifest,
		.context = &arrival,
	};
	int r = unpacker_run(job, &request, &unpacked) ?: publish(&arrival, &unpacked);
	stack_finish(&arrival.base);
	return r;
}

const struct verb verb_snapshot_import = {
	.name = "snapshot import",
	.collects = true,
	.summary = "Add an exported snapshot to this machine's store, and print its name.",
	.usage = "FILE [NAME]",
	.details =
		"FILE may be compressed, and - is standard input. Without NAME it keeps the name\n"
		"that it was exported from. If it was taken on an image, import that first.\n",
	.example = "deskbox snapshot import logged-in.tar\n"
		   "deskbox snapshot import --replace logged-in.tar.zst staging\n",
	.options = options,
	.words_min = 1,
	.words_max = 2,
	.run = import,
};
