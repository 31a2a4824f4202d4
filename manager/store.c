#include "manager/store.h"

#include "common/own.h"
#include "common/peer.h"
#include "manager/launcher.h"

/* Longer than the store waits for its lock. */
#define STORE_TIMEOUT_MS 120000

#define ENTRIES_ON_LOOP_MAX 500

static struct {
	struct peer *peer;
	size_t waiting;
} store;

void store_finish(void)
{
	peer_free(take_ptr(&store.peer));
}

static void on_close(struct peer *peer, void *context)
{
	(void)context;
	if (peer == store.peer)
		store_finish();
}

static void on_answer(struct peer_answer *answer, void *context)
{
	struct call *call = context;
	const json_t *list = json_object_get(answer->result, "images")
				     ?: json_object_get(answer->result, "snapshots");

	call->has_large_result = json_array_size(list) > ENTRIES_ON_LOOP_MAX;
	if (answer->fault)
		call_fail(call, answer->fault);
	else
		call_reply(call, json_incref(answer->result));
	if (--store.waiting == 0)
		store_finish();
}

static int connect_store(void)
{
	const struct peer_options options = {
		.name = "store",
		.on_close = on_close,
		.only_answers = true,
	};

	int fd = launcher_start_store();
	if (fd < 0)
		return fd;
	store.peer = peer_new(fd, &options);
	return store.peer ? 0 : -ENOMEM;
}

void store_forward(struct call *call)
{
	struct fault fault;

	int r = store.peer ? 0 : connect_store();
	if (r < 0) {
		fault_errno(&fault, r, "Cannot reach the store");
		call_fail(call, &fault);
		return;
	}

	store.waiting++;
	peer_ask(store.peer, &(struct peer_request){
				     .method = call->method->name,
				     .params = json_incref(call->params),
				     .on_answer = on_answer,
				     .context = call,
				     .timeout_ms = STORE_TIMEOUT_MS,
			     });
}
