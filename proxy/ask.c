#include "proxy/ask.h"

#include <stdio.h>

#include "common/loop.h"
#include "common/own.h"

struct question {
	LIST_ENTRY(question) link;
	struct questions *questions;
	const struct notices *notices;
	struct host host;
	uint16_t port;
	unsigned int timeout_s;
	double expires_at;
	struct timer *timer;
	LIST_HEAD(, ask_waiter) waiters;
};

static struct question *find(const struct questions *questions, const struct host *host,
			     uint16_t port)
{
	struct question *question;

	LIST_FOREACH(question, &questions->open, link)
		if ((port == 0 || question->port == port) && host_equal(&question->host, host))
			break;
	return question;
}

static void settle(struct question *question, const char *refusal)
{
	struct ask_waiter *waiter;

	LIST_REMOVE(question, link);
	question->questions->count--;
	while ((waiter = LIST_FIRST(&question->waiters))) {
		ask_release(waiter);
		waiter->on_settled(refusal, waiter->context);
	}
	timer_free(question->timer);
	free(question);
}

static void on_expiry(void *context)
{
	struct question *question = context;
	char reason[REASON_SIZE];

	snprintf(reason, sizeof(reason), "no rule allows it, and nobody answered within %u s",
		 question->timeout_s);
	notice_answered(question->notices, &question->host, question->port, "expired");
	settle(question, reason);
}

static struct question *question_new(struct questions *questions, const struct host *host,
				     uint16_t port, unsigned int timeout_s)
{
	struct question *question = must_alloc(sizeof(*question));

	question->questions = questions;
	question->host = *host;
	question->port = port;
	question->timeout_s = timeout_s;
	question->expires_at = loop_wall_time() + timeout_s;
	question->timer = timer_new(on_expiry, question);
	timer_start(question->timer, (uint64_t)timeout_s * 1000);
	LIST_INSERT_HEAD(&questions->open, question, link);
	questions->count++;
	return question;
}

static int refuse(int limit, const char *what, char ret_reason[REASON_SIZE])
{
	snprintf(ret_reason, REASON_SIZE, "no rule allows it, and %d %s await an answer already",
		 limit, what);
	return -ENOSPC;
}

int ask_hold(struct questions *questions, const struct notices *notices, const struct host *host,
	     uint16_t port, unsigned int timeout_s, struct ask_waiter *waiter,
	     char ret_reason[REASON_SIZE])
{
	struct question *question = find(questions, host, port);

	if (questions->held_count == ASK_HELD_MAX)
		return refuse(ASK_HELD_MAX, "connections", ret_reason);
	if (!question && questions->count == ASK_QUESTIONS_MAX)
		return refuse(ASK_QUESTIONS_MAX, "questions", ret_reason);
	if (!question) {
		question = question_new(questions, host, port, timeout_s);
		question->notices = notices;
		notice_ask(notices, host, port, question->expires_at);
	}

	waiter->question = question;
	LIST_INSERT_HEAD(&question->waiters, waiter, link);
	questions->held_count++;
	return 0;
}

void ask_release(struct ask_waiter *waiter)
{
	if (!waiter->question)
		return;
	LIST_REMOVE(waiter, link);
	take_ptr(&waiter->question)->questions->held_count--;
}

void ask_review(struct questions *questions, const struct policy *policy)
{
	struct question *next = LIST_FIRST(&questions->open);
	char reason[REASON_SIZE];

	while (next) {
		struct question *question = next;

		next = LIST_NEXT(question, link);

		enum policy_verdict verdict =
			policy_decide(policy, &question->host, question->port, reason);
		if (verdict == POLICY_ASK)
			continue;
		notice_answered(question->notices, &question->host, question->port,
				verdict == POLICY_ALLOW ? "allowed" : "denied");
		settle(question, NULL);
	}
}

uint16_t ask_find(const struct questions *questions, const struct host *host, uint16_t port)
{
	const struct question *question = find(questions, host, port);

	return question ? question->port : 0;
}

json_t *ask_to_json(const struct questions *questions)
{
	const struct question *question;
	json_t *list = json_array();

	LIST_FOREACH(question, &questions->open, link)
		json_array_insert_new(list, 0,
				      json_pack("{ss si sf}", "host", question->host.name, "port",
						question->port, "expires_at",
						question->expires_at));
	return list;
}
