#include "session/page/downloads.h"

#include <string.h>
#include <sys/statvfs.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/outbox.h"
#include "session/page/browser.h"
#include "session/page/naming.h"
#include "session/page/saving.h"
#include "session/page/tabs.h"

#define GUID_CHARACTERS "0123456789abcdefABCDEF-"

/* With less than this free when a download ended, the disk is taken to be why. */
#define DISK_FULL_BELOW (2 * MIB)

static struct {
	downloads_listener_fn *listener;
	json_t *entries; /* By guid, in the order of seq, as browser.downloads has them. */
	json_int_t last_seq;
} downloads;

static bool is_running(const json_t *entry)
{
	return text_equal(field_text(entry, "state"), "in_progress");
}

/* Moves the entry to the end of the list. */
static void set_state(json_t *entry, const char *state)
{
	const char *guid = field_text(entry, "guid");

	json_object_set_new(entry, "state", json_string(state));
	json_object_del(entry, "seq");
	outbox_raise("download", json_deep_copy(entry));

	json_object_set_new(entry, "seq", json_integer(++downloads.last_seq));
	json_incref(entry);
	json_object_del(downloads.entries, guid);
	json_object_set_new(downloads.entries, guid, entry);
}

static void fail(json_t *entry, const char *error)
{
	AUTO_FREE char *partial =
		must_format(SAVING_DIRECTORY "/%s.crdownload", field_text(entry, "guid"));

	unlink(partial);
	json_object_set_new(entry, "error", json_string(error));
	set_state(entry, "failed");
}

static bool make_room(void)
{
	const char *guid;
	json_t *entry;

	if (json_object_size(downloads.entries) < DOWNLOADS_KEPT_MAX)
		return true;
	json_object_foreach(downloads.entries, guid, entry)
		if (!is_running(entry))
			return json_object_del(downloads.entries, guid) == 0;
	return false;
}

static void begin(const char *guid, const json_t *params)
{
	const char *url = field_text(params, "url") ?: "";
	AUTO_FREE char *name = naming_make_safe(field_text(params, "suggestedFilename") ?: "");

	if (!make_room()) {
		tabs_tell(NULL, "Browser.cancelDownload", json_pack("{ss}", "guid", guid));
		return;
	}

	AUTO_JSON json_t *entry = json_pack("{ss so ss si}", "guid", guid, "url",
					    text_to_json(url, strnlen(url, DOWNLOAD_URL_MAX)),
					    "name", name, "size", 0);
	set_state(entry, "in_progress");
}

/* In a context that had not been told otherwise yet, Chromium has named the file itself. */
static void complete(json_t *entry, const char *saved_at)
{
	AUTO_FREE char *ours = must_format(SAVING_DIRECTORY "/%s", field_text(entry, "guid"));
	AUTO_FREE char *path = NULL;

	if (saved_at && !text_equal(saved_at, ours)) {
		path = must_strdup(saved_at);
	} else if (naming_move(ours, SAVING_DIRECTORY, field_text(entry, "name"), &path) < 0) {
		if (access(ours, F_OK) < 0) {
			fail(entry, "The file was removed before the download was complete.");
			return;
		}
		path = take_ptr(&ours);
	}
	json_object_set_new(entry, "path", json_string(path));
	set_state(entry, "completed");
}

/* Chromium gives no reason, and may have removed what it had written. */
static const char *guess_cause(const json_t *params)
{
	double needed = field_number(params, "totalBytes") ?: field_number(params, "receivedBytes");
	struct statvfs disk;

	if (statvfs(AGENT_HOME, &disk) == 0 &&
	    (double)disk.f_bavail * (double)disk.f_frsize < needed + DISK_FULL_BELOW)
		return "The session's disk has no room for it: remove files, or create a session "
		       "with more \"disk_mb\".";
	if (access(SAVING_DIRECTORY, W_OK) < 0 && errno != ENOENT)
		return "The browser may not write to " SAVING_DIRECTORY ".";
	return "It was cancelled or denied, or the server refused it or broke off.";
}

static void progress(json_t *entry, const json_t *params)
{
	const char *state = field_text(params, "state");

	json_object_set_new(entry, "size",
			    json_integer((json_int_t)field_number(params, "receivedBytes")));
	if (text_equal(state, "completed"))
		complete(entry, field_text(params, "filePath"));
	else if (text_equal(state, "canceled"))
		fail(entry, guess_cause(params));
}

static void on_event(const char *session, const char *method, const json_t *params, void *context)
{
	const char *guid = field_text(params, "guid");

	(void)context;
	if (session || !text_after(method, "Browser.download") || !guid ||
	    guid[strspn(guid, GUID_CHARACTERS)])
		return;

	json_t *entry = json_object_get(downloads.entries, guid);
	if (!entry && text_equal(method, "Browser.downloadWillBegin"))
		begin(guid, params);
	else if (is_running(entry) && text_equal(method, "Browser.downloadProgress"))
		progress(entry, params);

	AUTO_JSON json_t *told = json_deep_copy(params);
	if (field_exists(entry, "path"))
		json_object_set(told, "filePath", json_object_get(entry, "path"));
	downloads.listener(method, told);
}

void downloads_on_list(struct peer_call *call, void *context)
{
	json_int_t after = field_integer(call->params, "after");
	json_t *entries = json_array(), *entry;
	bool truncated = false;
	const char *guid;

	(void)context;
	json_object_foreach(downloads.entries, guid, entry) {
		if (field_integer(entry, "seq") <= after)
			continue;
		truncated = json_array_size(entries) == DOWNLOADS_LISTED_MAX;
		if (!truncated)
			json_array_append(entries, entry);
	}
	peer_reply(call, json_pack("{so sb}", "entries", entries, "truncated", truncated));
}

static void on_browser_exit(const struct fault *fault, void *context)
{
	AUTO_JSON json_t *entries = json_copy(downloads.entries);
	const char *guid;
	json_t *entry;

	(void)fault;
	(void)context;
	json_object_foreach(entries, guid, entry)
		if (is_running(entry))
			fail(entry, "The browser ended before the download did.");
}

void downloads_start(downloads_listener_fn *listener)
{
	static struct browser_client client = {
		.on_event = on_event,
		.on_exit = on_browser_exit,
	};

	downloads.listener = listener;
	downloads.entries = json_object();
	browser_add_client(&client);
}
