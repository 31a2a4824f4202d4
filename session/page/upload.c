#include "session/page/upload.h"

#include <string.h>
#include <sys/stat.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/aim.h"

/* From when the page has handled the click. */
#define CHOOSER_WAIT_MS 2000

struct upload {
	struct aim aim;
	char *session;	 /* That of the element's document. */
	bool intercepts; /* A file chooser comes to us, and not to the screen. */
	bool has_given;
};

static json_t *paths_of(const struct errand *errand)
{
	return json_object_get(errand->call->params, "paths");
}

static const char *ref_of(const struct errand *errand)
{
	return field_text(errand->call->params, "ref");
}

/* Chromium takes any path, and the page would find out only when it reads the file. */
static int check_path(const char *path, bool wants_directory, struct fault *fault)
{
	struct stat status;

	if (path[0] != '/')
		return fault_set(fault, FAULT_INVALID_PATH, "The path \"%.500s\" is not absolute.",
				 path);
	if (stat(path, &status) < 0 || access(path, R_OK) < 0)
		return fault_set(fault,
				 errno == EACCES ? FAULT_PERMISSION_DENIED : FAULT_FILE_NOT_FOUND,
				 "Cannot read %.500s in the session: %s.", path, strerror(errno));
	if (S_ISDIR(status.st_mode) && !wants_directory)
		return fault_set(fault, FAULT_IS_DIRECTORY,
				 "%.500s is a directory; name the files in it.", path);
	if (wants_directory ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode))
		return fault_set(fault, FAULT_INVALID_PATH, "%.500s is not a %s.", path,
				 wants_directory ? "directory, which this input takes"
						 : "regular file");
	return 0;
}

/* If they do not suit the input, it fails the errand. */
static int check_paths(struct errand *errand, bool takes_several, bool wants_directory)
{
	size_t count = json_array_size(paths_of(errand));
	struct fault fault;
	int r = 0;

	if (count > 1 && !takes_several)
		r = fault_set(&fault, FAULT_INVALID_PARAMS,
			      "The element %s takes one path, and not %zu.", ref_of(errand), count);
	for (size_t i = 0; r == 0 && i < count; i++)
		r = check_path(json_string_value(json_array_get(paths_of(errand), i)) ?: "",
			       wants_directory, &fault);
	if (r < 0)
		errand_fail_with(errand, &fault);
	return r;
}

static void on_given(struct errand *errand, const json_t *result, const char *error)
{
	struct fault fault;

	(void)result;
	if (!error) {
		errand_reply(errand, NULL);
		return;
	}
	documents_stale(ref_of(errand), &fault);
	errand_fail_with(errand, &fault);
}

/* `key` is the way in which `input` names the element. */
static void give(struct errand *errand, const char *key, json_t *input)
{
	struct upload *upload = errand->state;

	upload->has_given = true;
	errand_ask(errand, upload->session, "DOM.setFileInputFiles",
		   json_pack("{sO sO*}", "files", paths_of(errand), key, input), on_given);
}

static void on_input(struct errand *errand, const json_t *result, const char *error)
{
	const struct upload *upload = errand->state;
	const struct document *document = documents_find(upload->aim.element.document_id);

	(void)error;
	give(errand, "objectId", json_object_get(json_object_get(result, "result"), "objectId"));
	if (document)
		world_release(errand, document);
}

static void on_no_chooser(struct errand *errand, const json_t *result, const char *error)
{
	const struct upload *upload = errand->state;

	(void)result;
	(void)error;
	if (!upload->has_given)
		errand_fail(errand, FAULT_INVALID_PARAMS,
			    "The element %s is not a file input, and a click on it asked for no "
			    "file; look for one with browser.find.",
			    ref_of(errand));
}

static void on_event(struct errand *errand, const char *session, const char *method,
		     const json_t *params)
{
	const struct upload *upload = errand->state;
	json_t *input = json_object_get(params, "backendNodeId");

	if (!text_equal(method, "Page.fileChooserOpened") || !upload->intercepts ||
	    upload->has_given || !text_equal(session, upload->session) || !input)
		return;
	if (check_paths(errand, text_equal(field_text(params, "mode"), "selectMultiple"), false) ==
	    0)
		give(errand, "backendNodeId", input);
}

static void on_clicked(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	errand_pause(errand, CHOOSER_WAIT_MS, on_no_chooser);
}

static void click(struct errand *errand)
{
	aim_click(errand, "left", 1, on_clicked);
}

static void intercept(struct errand *errand, bool enabled)
{
	struct upload *upload = errand->state;

	upload->intercepts = enabled;
	errand_ask(errand, upload->session, "Page.setInterceptFileChooserDialog",
		   json_pack("{sb}", "enabled", enabled), NULL);
}

static void on_described(struct errand *errand, const json_t *value, const struct fault *fault)
{
	struct upload *upload = errand->state;
	const struct element *element = &upload->aim.element;
	const struct document *document = documents_find(element->document_id);
	bool is_input = field_is_true(value, "is_input");

	if (fault) {
		errand_fail_with(errand, fault);
		return;
	}
	if (check_paths(errand, !is_input || field_is_true(value, "multiple"),
			field_is_true(value, "directory")) < 0)
		return;

	upload->session = must_strdup(document->session);
	if (is_input) {
		errand_ask(errand, upload->session, "Runtime.callFunctionOn",
			   world_member_params(errand, document, "fileInputOf",
					       json_pack("[{sI}]", "value", element->handle)),
			   on_input);
	} else {
		intercept(errand, true);
		aim_start(errand, AIM_CLICK, click);
	}
}

static void run(struct errand *errand)
{
	struct element *element = &((struct aim *)errand->state)->element;

	if (world_element(errand, element) == 0)
		world_run(errand, element->document_id, "describeUpload",
			  json_pack("{sI}", "handle", element->handle), on_described);
}

/* The page's answer to the files. */
static bool on_dialog(struct errand *errand)
{
	if (!((struct upload *)errand->state)->has_given)
		return false;
	errand_reply(errand, NULL);
	return true;
}

static void finish(struct errand *errand)
{
	struct upload *upload = errand->state;

	if (upload->intercepts)
		intercept(errand, false);
	aim_finish(errand);
	free(take_ptr(&upload->session));
}

void upload_files(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = run,
		.state_size = sizeof(struct upload),
		.finish = finish,
		.on_event = on_event,
		.on_dialog = on_dialog,
	};

	(void)context;
	world_start(&kind, call);
}
