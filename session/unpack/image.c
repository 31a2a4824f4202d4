#include "session/unpack/image.h"

#include <string.h>

#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "common/text.h"
#include "session/oci.h"
#include "session/unpack/manifest.h"
#include "session/unpack/tar.h"

#define WHOLE "The archive"

static int send_root(struct reading *reading, struct flow *flow)
{
	AUTO_JSON json_t *about = json_object();
	char digest[PARCEL_DIGEST_SIZE];

	if (reading->tag)
		return reading_refuse(reading, "A plain tarball has no tags: leave --tag out.");
	return reading_send_about(reading, about)
		?: tar_send_layer(reading, flow, WHOLE, false)
		?: flow_digest(flow, digest)
		?: reading_send_text(reading, PARCEL_END, digest);
}

/* As in Docker, the last of a name wins. One with no value sets nothing. */
static json_t *describe_image(const json_t *settings)
{
	const json_t *list = json_object_get(settings, "Env");
	const char *workdir = field_text(settings, "WorkingDir");
	json_t *env = json_object();

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *pair = json_string_value(json_array_get(list, i)) ?: "";
		const char *sign = strchr(pair, '=');

		if (sign && sign > pair)
			json_object_setn_new(env, pair, (size_t)(sign - pair),
					     json_string(sign + 1));
	}
	return json_pack("{so ss*}", "env", env, "workdir", workdir && *workdir ? workdir : NULL);
}

static const json_t *find_contents(const struct manifest *manifest)
{
	return json_object_get(json_object_get(manifest->config, "rootfs"), "diff_ids");
}

/* The configuration's digest names the image only because it has the digest of each layer. */
static int check_config(struct reading *reading, const struct manifest *manifest)
{
	const json_t *contents = find_contents(manifest);

	if (reading->wants_layers && !contents)
		return 0;
	if (!reading->wants_layers &&
	    field_exists(json_object_get(manifest->document, "annotations"), OCI_SNAPSHOT_VERSION))
		return reading_refuse(reading,
				      "The archive holds a snapshot, which is no whole root: "
				      "use `deskbox snapshot import`.");
	if (!reading->wants_layers && manifest_check_platform(reading, manifest->config) < 0)
		return -EINVAL;
	if (!json_is_array(contents))
		return reading_refuse(
			reading, "The archive holds no container image. If it is a snapshot, use "
				 "`deskbox snapshot import`.");
	if (json_array_size(contents) != json_array_size(manifest->layers))
		return reading_refuse(
			reading,
			"The archive's manifest has %zu layers, and its configuration %zu.",
			json_array_size(manifest->layers), json_array_size(contents));
	for (size_t i = 0; i < json_array_size(contents); i++)
		if (!parcel_is_digest(json_string_value(json_array_get(contents, i))))
			return reading_refuse(
				reading, "The archive's layer %zu has no SHA-256 digest.", i + 1);
	return 0;
}

/* Finds a missing layer before any work is done. */
static int measure_layers(const struct bundle *bundle, const json_t *layers)
{
	struct span span;

	bundle->reading->done = bundle->reading->total = 0;
	for (size_t i = 0; i < json_array_size(layers); i++) {
		if (bundle_find(bundle, field_text(json_array_get(layers, i), "path"), &span) < 0)
			return -EINVAL;
		bundle->reading->total += span.size;
	}
	return 0;
}

static int send_layer(const struct bundle *bundle, const json_t *layer, const char *content)
{
	struct reading *reading = bundle->reading;
	const char *path = field_text(layer, "path");
	const char *packed = field_text(layer, "digest");
	AUTO_FREE char *what = must_format("The archive's layer \"%.200s\"", path);
	AUTO_FLOW struct flow *flow = NULL;
	char found[PARCEL_DIGEST_SIZE], found_packed[PARCEL_DIGEST_SIZE];
	struct span span;

	if (bundle_find(bundle, path, &span) < 0)
		return -EINVAL;

	int r = flow_open(reading, &span, what, packed, &flow)
		?: tar_send_layer(reading, flow, what, true) ?: flow_digest(flow, found);

	/* A wrong digest explains whatever else went wrong, and so is told first. */
	if (packed && (flow_digest_packed(flow, found_packed) < 0 ||
		       bundle_check_digest(bundle, path, found_packed, packed) < 0))
		return -EINVAL;
	return r == 0 && content ? bundle_check_digest(bundle, path, found, content) : r;
}

static int send_bundle(const struct bundle *bundle)
{
	struct reading *reading = bundle->reading;
	AUTO_MANIFEST struct manifest manifest = { 0 };

	if (manifest_choose(bundle, &manifest) < 0 || check_config(reading, &manifest) < 0 ||
	    measure_layers(bundle, manifest.layers) < 0)
		return -EINVAL;

	AUTO_JSON json_t *about =
		reading->wants_layers ? json_pack("{sO sO}", "manifest", manifest.document,
						  "config", manifest.config)
				      : describe_image(json_object_get(manifest.config, "config"));
	int r = reading_send_about(reading, about);
	for (size_t i = 0; r == 0 && i < json_array_size(manifest.layers); i++)
		r = send_layer(bundle, json_array_get(manifest.layers, i),
			       json_string_value(json_array_get(find_contents(&manifest), i)));
	return r ?: reading_send_text(reading, PARCEL_END, manifest.config_digest);
}

static int spool(struct reading *reading, struct flow *flow, struct span *ret)
{
	const void *block;
	ssize_t size;

	*ret = (struct span){ .fd = reading->spool_fd };
	flow_forgo_digest(flow);
	while ((size = flow_read(flow, &block)) > 0) {
		int r = file_write_all(ret->fd, block, (size_t)size);
		if (r < 0)
			return fault_errno(&reading->fault, r, "Cannot keep a copy of the archive");
		ret->size += (size_t)size;
		if (reading_flush(reading) < 0)
			return -EINVAL;
	}
	return (int)size;
}

static int send_root_after_all(const struct bundle *bundle)
{
	struct reading *reading = bundle->reading;
	AUTO_FLOW struct flow *flow = NULL;

	reading->done = 0;
	reading->total = bundle->span.size;
	return flow_open(reading, &bundle->span, WHOLE, false, &flow) ?: send_root(reading, flow);
}

static struct span find_span(int fd)
{
	off_t offset = lseek(fd, 0, SEEK_CUR);
	off_t end = offset < 0 ? -1 : lseek(fd, 0, SEEK_END);

	if (end <= 0 || end < offset)
		return (struct span){ .fd = fd, .is_stream = true };
	return (struct span){ fd, (uint64_t)offset, (uint64_t)(end - offset), false };
}

/* A root is read in one pass. A bundle's lists may come last, so one that streams is copied. */
static int send_archive(struct reading *reading)
{
	AUTO_BUNDLE struct bundle bundle = { .reading = reading,
					     .span = find_span(reading->archive_fd) };
	AUTO_FLOW struct flow *flow = NULL;
	const void *start = NULL;

	reading->total = bundle.span.size;
	ssize_t size =
		flow_open(reading, &bundle.span, WHOLE, false, &flow) ?: flow_peek(flow, &start);
	if (size <= 0)
		return size < 0 ? (int)size : reading_refuse(reading, "The archive is empty.");
	if (!bundle_is_likely(start, (size_t)size))
		return reading->wants_layers
			       ? reading_refuse(reading, "The file is no OCI archive.")
			       : send_root(reading, flow);

	if ((bundle.span.is_stream || flow_is_compressed(flow)) &&
	    spool(reading, flow, &bundle.span) < 0)
		return -EINVAL;
	reading->unpacked = 0;
	if (bundle_index(&bundle) < 0)
		return -EINVAL;
	if (bundle.has_root && !reading->wants_layers)
		return send_root_after_all(&bundle);
	if (!manifest_exists(&bundle))
		return reading_refuse_damaged(reading, WHOLE,
					      "it has no manifest.json or index.json");
	return send_bundle(&bundle);
}

int image_send(struct reading *reading)
{
	int r = send_archive(reading);

	if (r < 0)
		r = reading_send_text(reading, PARCEL_FAULT, reading->fault.message);
	r = r ?: reading_flush(reading);
	buffer_finish(&reading->unsent);
	return r;
}
