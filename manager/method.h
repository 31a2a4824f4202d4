/*
 * The methods of the API. Each is declared once, in the file of its family. Validation,
 * rpc.discover and docs/api.md all come from that declaration.
 */
#pragma once

#include "common/buffer.h"
#include "manager/access.h"
#include "manager/param.h"
#include "manager/session.h"

struct call;

enum method_scope {
	SCOPE_MANAGER,
	SCOPE_ANY_SESSION, /* Also one that has ended. */
	SCOPE_SESSION,
	SCOPE_SCREEN, /* A session that has one. */
};

/* A family is an array of these that ends with { 0 }. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is the one to read. */
struct method {
	const char *name;
	const char *doc;
	unsigned int ticket_roles; /* The token may call everything. */
	enum method_scope scope;   /* All but the first take `session`. */
	bool is_input;		   /* It waits for the session's earlier input. */
	bool only_looks;     /* But is none itself, so a person in control does not stop it. */
	bool follows_holder; /* From whoever has control, it waits for their earlier input. */
	bool runs_command;   /* It raises `exec` events. */
	bool is_action;	     /* A `step` may hold it. */
	bool awaits_page;    /* It ends by waiting for the page in front to have its input. */
	bool tells_blocked;  /* `blocked` is added to what its worker answers. */
	bool only_watches;   /* It does not reset `idle_s`, whoever calls it. */
	bool while_paused;   /* It needs nothing that a pause stops. */
	const struct param *params;
	const struct param *results;

	/* Optional: checks what the table cannot say. It may rewrite the call for its worker. */
	int (*prepare)(struct call *call, struct fault *fault);

	/* Either the manager runs it, up to call_reply or call_fail, or a worker does. */
	void (*run)(struct call *call);
	enum worker worker;

	/* Optional, for one that only waits: the caller has gone, so have it answered soon. */
	void (*abandon)(struct call *call);

	/* Optional: what the worker answers, if not `results`, and how that becomes `results`. */
	const struct param *worker_results;
	int (*finish)(const struct call *call, json_t *result, const uint8_t *tail, size_t size,
		      struct fault *fault); /* May run on another thread. */
};

extern const struct method methods_session[];
extern const struct method methods_lifetime[];
extern const struct method methods_pool[];
extern const struct method methods_node[];
extern const struct method methods_store[];
extern const struct method methods_snapshot[];
extern const struct method methods_console[];
extern const struct method methods_screen[];
extern const struct method methods_input[];
extern const struct method methods_step[];
extern const struct method methods_browser[];
extern const struct method methods_download[];
extern const struct method methods_element[];
extern const struct method methods_page[];
extern const struct method methods_exec[];
extern const struct method methods_file[];
extern const struct method methods_port[];
extern const struct method methods_egress[];
extern const struct method methods_events[];
extern const struct method methods_control[];

/* Whether it raises `action`, and is refused while someone else has control. */
static inline bool method_gives_input(const struct method *method)
{
	return method->is_input && !method->only_looks;
}

#define METHOD_LIFETIME_MAX_S (30 * 24 * 3600)

/* `env`, as session.create and exec.run take it. */
#define METHOD_ENV_PARAM(text)                                                                  \
	{                                                                                       \
		"env", PARAM_MAP, text, .max = 1024,                                            \
					.inner = PARAM_OF(.type = PARAM_TEXT, .max = 120 * KIB) \
	}
int method_check_env(const json_t *params, struct fault *fault);

/* The parameters of session.create, and what their table cannot say of a session's make-up. */
extern const struct param method_create_params[];
int method_check_create(const json_t *params, struct fault *fault);

/* An entry of `allow` or `deny`. */
extern const struct param method_rule;

/* Only a bound on the number: an image that fits already is left as it is. */
#define METHOD_FIT_MAX 65535

/* The options of screen.shot, and its result. */
extern const struct param method_shot_params[];
/* clang-format off */
#define METHOD_SHOT_PARAMS \
	{ "format", PARAM_TEXT, "PNG is exact. JPEG is smaller for photographs.", \
	  .fallback = "\"png\"", .choices = PARAM_CHOICES("png", "jpeg") }, \
	{ "quality", PARAM_INTEGER, "Of a JPEG.", .fallback = "80", .min = 1, .max = 100 }, \
	METHOD_REGION_PARAM("The part to show, as `[x, y, width, height]`. Without it, all."), \
	{ "fit", PARAM_LIST, "`[width, height]` to shrink the image into, keeping its aspect.", \
	  .min = 2, .max = 2, \
	  .inner = PARAM_OF(.type = PARAM_INTEGER, .min = 1, .max = METHOD_FIT_MAX) }, \
	{ "cursor", PARAM_BOOLEAN, "Whether to draw the pointer.", .fallback = "false" }, \
	{ "compact", PARAM_BOOLEAN, "Whether to take longer over a smaller file.", \
	  .fallback = "false" }
#define METHOD_SHOT_RESULTS \
	{ "data", PARAM_BYTES, "The image.", .required = true }, \
	{ "format", PARAM_TEXT, "The image's format.", .required = true, \
	  .choices = PARAM_CHOICES("png", "jpeg") }, \
	{ "width", PARAM_INTEGER, "Of the image, in pixels.", .required = true }, \
	{ "height", PARAM_INTEGER, "Of the image, in pixels.", .required = true }
/* clang-format on */

/* The display knows the screen's present size, so it checks the range and names it. */
#define METHOD_REGION_PARAM(text)                                                    \
	{                                                                            \
		"region", PARAM_LIST, text, .min = 4, .max = 4,                      \
					    .inner = PARAM_OF(.type = PARAM_INTEGER) \
	}

/* The fields of the event `download`. */
extern const struct param method_download_event[];

/* Of a click, by the mouse or on an element. */
#define METHOD_BUTTON_PARAM                                                                    \
	{                                                                                      \
		"button", PARAM_TEXT, "Which button.",                                         \
			.fallback = "\"left\"",                                                \
			.choices = PARAM_CHOICES("left", "middle", "right", "back", "forward") \
	}

#define METHOD_MODIFIERS_PARAM                                                            \
	{                                                                                 \
		"modifiers", PARAM_TEXT, "Keys to hold meanwhile, such as `ctrl+shift`.", \
			.max = 256                                                        \
	}

/* A rectangle in a result. */
extern const struct param method_rect;

/* `blocked`, as the proxy gives it and results have it. */
#define METHOD_BLOCKED_PARAM                                                    \
	{                                                                       \
		"blocked", PARAM_LIST, "The hosts that were denied meanwhile.", \
			.required = true, .inner = PARAM_OF(.type = PARAM_TEXT) \
	}

/* Sets unknown_method and returns NULL if there is none. */
const struct method *method_find(const char *name, struct fault *fault);

/* The whole API as an OpenRPC document, which the caller owns. */
json_t *method_describe_all(void);
