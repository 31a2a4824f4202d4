#include "session/unpack/manifest.h"

#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/oci.h"

#define DOCKER_LIST "manifest.json"

/* Of the tags or the platforms in a message. */
#define LISTED_SIZE_MAX 1000

struct search {
	const struct bundle *bundle;
	size_t visits;
	struct buffer passed; /* The platforms that were not this one. */
};

static void list_name(struct buffer *list, const char *name)
{
	if (list->size < LISTED_SIZE_MAX)
		buffer_printf(list, "%s%.200s", list->size ? ", " : "", name);
}

static const char *listed(struct buffer *list)
{
	return list->size > 0 && buffer_terminate(list) == 0 ? (const char *)list->data : "none";
}

/* Returns NULL for this machine's, or if none is named. */
static char *name_foreign_platform(const json_t *platform)
{
	const char *os = field_text(platform, "os") ?: "";
	const char *architecture = field_text(platform, "architecture") ?: "";

	if ((!*os || text_equal(os, "linux")) &&
	    (!*architecture || text_equal(architecture, OCI_ARCHITECTURE)))
		return NULL;
	return must_format("%.40s/%.40s", os, architecture);
}

int manifest_check_platform(struct reading *reading, const json_t *config)
{
	AUTO_FREE char *foreign = name_foreign_platform(config);

	if (!foreign)
		return 0;
	return reading_refuse(
		reading,
		"The image is for %s: pull or build it with --platform linux/" OCI_ARCHITECTURE ".",
		foreign);
}

/* The tags of an entry of either list. */
static json_t *find_tags(const json_t *entry)
{
	const json_t *annotations = json_object_get(entry, "annotations");
	json_t *tags = json_array();

	json_array_extend(tags, json_object_get(entry, "RepoTags"));
	json_array_append(tags, json_object_get(annotations, "io.containerd.image.name"));
	json_array_append(tags, json_object_get(annotations, "org.opencontainers.image.ref.name"));
	return tags;
}

/* "python:3" also means "docker.io/library/python:3". */
static bool tag_matches(const char *tag, const char *wanted)
{
	for (; tag; tag = strchr(tag, '/') ? strchr(tag, '/') + 1 : NULL)
		if (text_equal(tag, wanted))
			return true;
	return false;
}

static bool has_tag(const json_t *entry, const char *wanted, struct buffer *seen)
{
	AUTO_JSON json_t *tags = find_tags(entry);
	bool matches = !wanted;

	for (size_t i = 0; i < json_array_size(tags); i++) {
		const char *tag = json_string_value(json_array_get(tags, i));

		if (tag)
			list_name(seen, tag);
		matches |= tag_matches(tag, wanted);
	}
	return matches;
}

/* Entries with the same value of `key` are one image, and so are those that name a platform. */
static int select_by_tag(struct reading *reading, const json_t *entries, const char *key,
			 json_t *selected)
{
	AUTO_BUFFER struct buffer seen = { 0 };
	bool is_ambiguous = false;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		json_t *entry = json_array_get(entries, i);
		const json_t *first = json_array_get(selected, 0) ?: entry;

		if (!has_tag(entry, reading->tag, &seen))
			continue;

		AUTO_JSON json_t *tags = find_tags(entry);
		AUTO_JSON json_t *first_tags = find_tags(first);
		is_ambiguous |= entry != first &&
				!text_equal(field_text(entry, key), field_text(first, key)) &&
				!(field_exists(entry, "platform") && json_equal(tags, first_tags));
		json_array_append(selected, entry);
	}
	if (is_ambiguous)
		return reading_refuse(
			reading,
			"The archive holds several images: choose one with --tag. Its "
			"tags: %s.",
			listed(&seen));
	if (json_array_size(selected) > 0)
		return 0;
	if (!reading->tag)
		return reading_refuse(reading, "The archive lists no image.");
	return reading_refuse(reading, "The archive has no image \"%.200s\". Its tags: %s.",
			      reading->tag, listed(&seen));
}

/* The digest that a member's name claims, to be freed, or NULL. */
static char *find_claimed_digest(const char *path)
{
	const char *name = text_after(path, OCI_BLOBS) ?: text_after(path, "sha256:") ?: path;
	AUTO_FREE char *digest = must_format("sha256:%.*s", (int)strcspn(name, "."), name);

	return parcel_is_digest(digest) ? take_ptr(&digest) : NULL;
}

static int choose_docker(const struct bundle *bundle, struct manifest *ret)
{
	AUTO_JSON json_t *list = NULL;
	AUTO_JSON json_t *selected = json_array();

	if (bundle_load(bundle, DOCKER_LIST, NULL, &list, NULL) < 0 ||
	    select_by_tag(bundle->reading, list, "Config", selected) < 0)
		return -EINVAL;

	const json_t *entry = json_array_get(selected, 0);
	const json_t *layers = json_object_get(entry, "Layers");
	for (size_t i = 0; i < json_array_size(layers); i++) {
		const char *path = json_string_value(json_array_get(layers, i)) ?: "";
		AUTO_FREE char *digest =
			text_after(path, OCI_BLOBS) ? find_claimed_digest(path) : NULL;

		json_array_append_new(ret->layers,
				      json_pack("{ss ss*}", "path", path, "digest", digest));
	}

	const char *config = field_text(entry, "Config") ?: "";
	AUTO_FREE char *digest = find_claimed_digest(config);
	return bundle_load(bundle, config, digest, &ret->config, ret->config_digest);
}

/* The caller frees *ret_path. */
static int locate(const struct bundle *bundle, const json_t *descriptor, char **ret_path)
{
	const char *digest = field_text(descriptor, "digest");

	if (!parcel_is_digest(digest))
		return reading_refuse(bundle->reading,
				      "The archive names a part by \"%.200s\", which is no SHA-256 "
				      "digest.",
				      digest ?: "");
	*ret_path = must_format(OCI_BLOBS "%s", strchr(digest, ':') + 1);
	return 0;
}

static int load_blob(const struct bundle *bundle, const json_t *descriptor, json_t **ret,
		     char *ret_digest)
{
	AUTO_FREE char *path = NULL;

	return locate(bundle, descriptor, &path)
		       ?: bundle_load(bundle, path, field_text(descriptor, "digest"), ret,
				      ret_digest);
}

static int check_schema(const struct bundle *bundle, const json_t *document)
{
	if (field_integer(document, "schemaVersion") == OCI_SCHEMA)
		return 0;
	return reading_refuse(bundle->reading,
			      "The archive has a manifest of version %lld, and this deskbox knows "
			      "only %d.",
			      field_integer(document, "schemaVersion"), OCI_SCHEMA);
}

/* Sets *ret to the first manifest that suits this machine, if there is one. */
static int search_index(struct search *search, const json_t *descriptors, size_t depth,
			json_t **ret)
{
	const struct bundle *bundle = search->bundle;

	for (size_t i = 0; !*ret && i < json_array_size(descriptors); i++) {
		const json_t *descriptor = json_array_get(descriptors, i);
		AUTO_FREE char *foreign =
			name_foreign_platform(json_object_get(descriptor, "platform"));
		AUTO_JSON json_t *document = NULL;

		if (foreign) {
			list_name(&search->passed, foreign);
			continue;
		}
		if (depth > MANIFEST_NESTING_MAX || ++search->visits > MANIFEST_VISITS_MAX)
			return reading_refuse(
				bundle->reading,
				"The archive has over %d indexes, or nests them over %d "
				"deep.",
				MANIFEST_VISITS_MAX, MANIFEST_NESTING_MAX);
		if (load_blob(bundle, descriptor, &document, NULL) < 0 ||
		    check_schema(bundle, document) < 0)
			return -EINVAL;
		if (!field_exists(document, "manifests"))
			*ret = take_ptr(&document);
		else if (search_index(search, json_object_get(document, "manifests"), depth + 1,
				      ret) < 0)
			return -EINVAL;
	}
	return 0;
}

static int find_document(const struct bundle *bundle, json_t **ret)
{
	struct search search = { .bundle = bundle };
	AUTO_JSON json_t *index = NULL;
	AUTO_JSON json_t *selected = json_array();

	int r = bundle_load(bundle, OCI_INDEX, NULL, &index, NULL)
		?: check_schema(bundle, index)
		?: select_by_tag(bundle->reading, json_object_get(index, "manifests"), "digest", selected)
		?: search_index(&search, selected, 0, ret);
	if (r == 0 && !*ret)
		r = reading_refuse(bundle->reading,
				   "The archive has no image for linux/" OCI_ARCHITECTURE
				   ". It has: %s.",
				   listed(&search.passed));
	buffer_finish(&search.passed);
	return r;
}

static int choose_oci(const struct bundle *bundle, struct manifest *ret)
{
	if (find_document(bundle, &ret->document) < 0)
		return -EINVAL;

	const json_t *layers = json_object_get(ret->document, "layers");
	for (size_t i = 0; i < json_array_size(layers); i++) {
		const json_t *layer = json_array_get(layers, i);
		AUTO_FREE char *path = NULL;

		if (locate(bundle, layer, &path) < 0)
			return -EINVAL;
		json_array_append_new(ret->layers, json_pack("{ss ss}", "path", path, "digest",
							     field_text(layer, "digest")));
	}
	return load_blob(bundle, json_object_get(ret->document, "config"), &ret->config,
			 ret->config_digest);
}

static int check_layout(const struct bundle *bundle)
{
	AUTO_JSON json_t *layout = NULL;

	if (bundle_load(bundle, OCI_LAYOUT, NULL, &layout, NULL) < 0)
		return -EINVAL;

	const char *version = field_text(layout, "imageLayoutVersion") ?: "";
	if (text_after(version, "1."))
		return 0;
	return reading_refuse(
		bundle->reading,
		"The archive's OCI layout has the version \"%.40s\", and this deskbox "
		"knows only 1.",
		version);
}

bool manifest_exists(const struct bundle *bundle)
{
	return bundle_has(bundle, DOCKER_LIST) || bundle_has(bundle, OCI_INDEX);
}

/* Since version 25 `docker save` writes both lists. Its own names what `docker load` would take. */
int manifest_choose(const struct bundle *bundle, struct manifest *ret)
{
	bool is_docker = bundle_has(bundle, DOCKER_LIST) && !bundle->reading->wants_layers;

	ret->layers = json_array();
	if (!is_docker && !bundle_has(bundle, OCI_INDEX))
		return reading_refuse(bundle->reading, "The archive is from `docker save`: use "
						       "`deskbox image import`.");
	if ((!is_docker || bundle_has(bundle, OCI_LAYOUT)) && check_layout(bundle) < 0)
		return -EINVAL;
	if ((is_docker ? choose_docker(bundle, ret) : choose_oci(bundle, ret)) < 0)
		return -EINVAL;
	if (json_array_size(ret->layers) > UNPACK_LAYERS_MAX)
		return reading_refuse(bundle->reading, "The archive has over %d layers.",
				      UNPACK_LAYERS_MAX);
	return 0;
}

void manifest_finish(struct manifest *manifest)
{
	json_decref(manifest->document);
	json_decref(manifest->config);
	json_decref(manifest->layers);
}
