#include "session/record.h"

#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "common/store.h"
#include "common/text.h"

#define DIGEST_MAX 256

const char *record_noun(enum record_kind kind)
{
	return kind == RECORD_IMAGE ? "image" : "snapshot";
}

bool record_layer_id_is_valid(const char *id)
{
	return id && strspn(id, "0123456789abcdef") == LAYER_ID_SIZE - 1 && !id[LAYER_ID_SIZE - 1];
}

static bool is_environment(json_t *env)
{
	const char *name;
	json_t *value;

	json_object_foreach(env, name, value)
		if (!*name || strchr(name, '=') || !json_is_string(value))
			return false;
	return json_is_object(env);
}

/* These return the name of the first member that is missing or wrong, or NULL. */
static const char *find_image_flaw(const json_t *image)
{
	const char *digest = field_text(image, "digest");

	if (!record_layer_id_is_valid(field_text(image, "layer")))
		return "layer";
	if (!digest || strlen(digest) > DIGEST_MAX)
		return "digest";
	if (field_exists(image, "env") && !is_environment(json_object_get(image, "env")))
		return "env";
	return field_exists(image, "workdir") && !field_text(image, "workdir") ? "workdir" : NULL;
}

static bool is_base(const json_t *base)
{
	if (field_exists(base, "image"))
		return store_name_is_valid(field_text(base, "image")) && !find_image_flaw(base);
	return field_exists(base, "host") && !field_exists(base, "layer");
}

static const char *find_snapshot_flaw(const json_t *snapshot)
{
	if (json_array_size(json_object_get(snapshot, "layers")) == 0)
		return "layers";
	if (!is_base(json_object_get(snapshot, "base")))
		return "base";

	AUTO_JSON json_t *layers = record_layers(RECORD_SNAPSHOT, snapshot);
	for (size_t i = 0; i < json_array_size(layers); i++) {
		const json_t *id = json_array_get(layers, i);

		if (!record_layer_id_is_valid(json_string_value(id)))
			return "layers";
		for (size_t above = 0; above < i; above++)
			if (json_equal(id, json_array_get(layers, above)))
				return "layers";
	}
	return NULL;
}

static const char *find_flaw(enum record_kind kind, const json_t *record)
{
	if (!json_is_integer(json_object_get(record, "version")))
		return "version";
	if (!json_is_number(json_object_get(record, "created")))
		return "created";
	if (!json_is_integer(json_object_get(record, "size")) || field_integer(record, "size") < 0)
		return "size";
	return kind == RECORD_IMAGE ? find_image_flaw(record) : find_snapshot_flaw(record);
}

int record_check(enum record_kind kind, const char *name, const json_t *record, struct fault *fault)
{
	const json_t *version = json_object_get(record, "version");

	if (json_is_integer(version) && json_integer_value(version) != RECORD_VERSION)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "The %s \"%s\" has the format %lld, and this deskbox knows only "
				 "%d: upgrade deskbox.",
				 record_noun(kind), name, json_integer_value(version),
				 RECORD_VERSION);
	if (json_array_size(json_object_get(record, "layers")) > RECORD_LAYERS_MAX)
		return fault_set(fault, FAULT_TOO_LARGE,
				 "Snapshots of snapshots go at most %d deep, and \"%s\" is past "
				 "that: start from an earlier one.",
				 RECORD_LAYERS_MAX, name);

	const char *flaw = find_flaw(kind, record);
	if (flaw)
		return fault_set(fault, FAULT_INTERNAL,
				 "The record of the %s \"%s\" has no valid \"%s\".",
				 record_noun(kind), name, flaw);
	return 0;
}

int record_parse(enum record_kind kind, const char *name, const void *data, size_t size,
		 json_t **ret, struct fault *fault)
{
	AUTO_JSON json_t *record = size > RECORD_SIZE_MAX
					   ? NULL
					   : json_loadb(data, size, JSON_REJECT_DUPLICATES, NULL);

	if (!json_is_object(record))
		return fault_set(fault, FAULT_INTERNAL,
				 "The record of the %s \"%s\" is damaged: remove it with `deskbox "
				 "%s rm`.",
				 record_noun(kind), name, record_noun(kind));
	if (record_check(kind, name, record, fault) < 0)
		return -EINVAL;
	*ret = take_ptr(&record);
	return 0;
}

json_t *record_layers(enum record_kind kind, const json_t *record)
{
	const json_t *image = kind == RECORD_IMAGE ? record : json_object_get(record, "base");
	json_t *layers =
		kind == RECORD_IMAGE ? json_array() : json_copy(json_object_get(record, "layers"));

	if (field_exists(image, "layer"))
		json_array_append(layers, json_object_get(image, "layer"));
	return layers;
}
