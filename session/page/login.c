#include "session/page/login.h"

#include <string.h>
#include <sys/queue.h>

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/chromium.h"
#include "session/page/memo.h"

#define COPY_PATH CHROMIUM_PROFILE "/deskbox-cookies.json"

/* Chromium keeps at most 3,300 cookies of 4 KiB, and partitioned ones besides. */
#define COPY_SIZE_MAX (64 * MIB)

/* From a response to the look at the cookies, and so the least time between two looks. */
#define FOLLOW_DELAY_MS 500

/* Chromium 156 writes local storage 1 s after a change, and can neither be hurried nor tell. */
#define STORAGE_WAIT_MS 1300

struct save {
	struct peer_call *call;
	struct timer *timer;
	LIST_ENTRY(save) link;
};

static struct {
	struct cdp *cdp;
	json_t *to_restore; /* Until a browser has been given them. */
	json_t *written;    /* The cookies in the file, or NULL if not known. */
	struct timer *follow;
	bool is_looking, is_stale;
	LIST_HEAD(, save) saves;
} login;

static int write_copy(const json_t *result)
{
	json_t *cookies = json_object_get(result, "cookies");

	if (!cookies || login.to_restore)
		return -EAGAIN;
	if (json_equal(cookies, login.written) && access(COPY_PATH, F_OK) == 0)
		return 0;

	json_decref(take_ptr(&login.written));
	if (memo_write_json(COPY_PATH, cookies) < 0)
		return -EIO;
	login.written = json_incref(cookies);
	return 0;
}

static void ask_for_cookies(cdp_answer_fn *on_answer, void *context)
{
	cdp_call(login.cdp, &(struct cdp_request){ .method = "Storage.getCookies",
						   .on_answer = on_answer,
						   .context = context });
}

static void follow(void)
{
	login.is_stale = login.is_looking;
	if (!login.is_looking && !timer_is_running(login.follow))
		timer_start(login.follow, FOLLOW_DELAY_MS);
}

static void on_followed(const json_t *result, const char *error, void *context)
{
	(void)error;
	(void)context;
	(void)write_copy(result);
	login.is_looking = false;
	if (login.is_stale)
		follow();
}

static void look(void *context)
{
	login.is_looking = true;
	ask_for_cookies(on_followed, context);
}

void login_on_event(const char *method)
{
	if (text_equal(method, "Network.responseReceived"))
		follow();
}

static void conclude(struct save *save, int outcome)
{
	if (outcome < 0)
		peer_fail(save->call, FAULT_INTERNAL, "The browser's cookies cannot be saved.");
	else
		peer_reply(save->call, NULL);
	LIST_REMOVE(save, link);
	timer_free(save->timer);
	free(save);
}

static void on_cookies_to_save(const json_t *result, const char *error, void *save)
{
	(void)error;
	conclude(save, write_copy(result));
}

/* With no browser, the files are all that there is. */
static void on_storage_written(void *context)
{
	struct save *save = context;

	if (login.cdp)
		ask_for_cookies(on_cookies_to_save, save);
	else
		conclude(save, 0);
}

void login_on_save(struct peer_call *call, void *context)
{
	struct save *save = must_alloc(sizeof(*save));

	(void)context;
	*save = (struct save){ .call = call, .timer = timer_new(on_storage_written, save) };
	LIST_INSERT_HEAD(&login.saves, save, link);
	timer_start(save->timer, login.cdp ? STORAGE_WAIT_MS : 0);
}

/* Takes params. */
static void call(const char *method, json_t *params, cdp_answer_fn *on_answer)
{
	cdp_call(login.cdp, &(struct cdp_request){ NULL, method, params, on_answer, NULL });
}

static void on_restored(const json_t *result, const char *error, void *context)
{
	(void)result;
	(void)error;
	(void)context;
	json_decref(take_ptr(&login.to_restore));
}

/* Chromium refuses a whole list for one cookie that it does not like. */
static void on_all_set(const json_t *result, const char *error, void *context)
{
	if (!error) {
		on_restored(result, error, context);
		return;
	}
	for (size_t i = 0, count = json_array_size(login.to_restore); i < count; i++)
		call("Storage.setCookies",
		     json_pack("{s[O]}", "cookies", json_array_get(login.to_restore, i)),
		     i + 1 == count ? on_restored : NULL);
}

/* Its own may include one that a logout has removed since. */
static void on_cleared(const json_t *result, const char *error, void *context)
{
	if (json_array_size(login.to_restore) > 0)
		call("Storage.setCookies", json_pack("{sO}", "cookies", login.to_restore),
		     on_all_set);
	else
		on_restored(result, error, context);
}

/* Storage.setCookies takes what Storage.getCookies gives, but for two cases. */
static json_t *read_copy(void)
{
	AUTO_JSON json_t *all = memo_read_json(COPY_PATH, COPY_SIZE_MAX);
	json_t *cookies = json_is_array(all) ? json_array() : NULL;
	json_t *cookie;
	size_t i;
	json_array_foreach(all, i, cookie) {
		/* http://localhost may set a secure cookie, and we may not in its name. */
		if (field_is_true(cookie, "secure") &&
		    text_equal(field_text(cookie, "sourceScheme"), "NonSecure"))
			json_object_del(cookie, "sourceScheme");

		/* Such a partition ends with its frame. */
		if (!field_is_true(cookie, "partitionKeyOpaque"))
			json_array_append(cookies, cookie);
	}
	return cookies;
}

void login_init(bool is_new_session)
{
	login.follow = timer_new(look, NULL);
	login.to_restore = is_new_session ? read_copy() : NULL;
}

void login_start(struct cdp *cdp)
{
	login.cdp = cdp;
	if (login.to_restore)
		call("Storage.clearCookies", NULL, on_cleared);
}

bool login_is_restoring(void)
{
	return login.to_restore != NULL;
}

void login_stop(bool has_crashed)
{
	login.cdp = NULL;
	login.is_looking = login.is_stale = false;
	timer_stop(login.follow);

	/* One that was closed has written its own. */
	if (!has_crashed && !login.to_restore)
		unlink(COPY_PATH);
	while (!LIST_EMPTY(&login.saves))
		conclude(LIST_FIRST(&login.saves), has_crashed ? -EPIPE : 0);
}
