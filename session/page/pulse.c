#include "session/page/pulse.h"

#include <sys/param.h>

#include "common/own.h"

/*
 * A page that answers nothing for a sixth of the timeout, or for BUSY_MIN_MS if that is longer, is
 * given up on. One that an earlier call found so gets a fifth of that.
 */
#define BUSY_MIN_MS 5000
#define BUSY_SHARE 6
#define STUCK_SHARE 5
#define INTERVAL_MS 250

struct pulse {
	struct pulse_options options;
	struct timer *timer;
	json_int_t question; /* 0 unless its answer is awaited. */
};

static void on_answer(const json_t *result, const char *error, void *context)
{
	struct pulse *pulse = context;

	(void)result;
	(void)error;
	pulse->question = 0;
	if (pulse->options.asks_once)
		timer_stop(pulse->timer);
	else
		timer_start(pulse->timer, INTERVAL_MS);
}

/* The print preview stops only tasks and promises, and in this mode the answer needs one. */
static void ask(struct pulse *pulse, const struct tab *tab)
{
	json_t *params = json_pack("{ss sb}", "expression", "0", "replMode", tabs_is_printing());

	pulse->question =
		cdp_call(tabs_cdp(), &(struct cdp_request){ tab->session, "Runtime.evaluate",
							    params, on_answer, pulse });
}

/* A slow site gets all of the timeout, and a page that is stopped on purpose is not busy. */
static void take_pulse(void *context)
{
	struct pulse *pulse = context;
	const struct tab *tab = *pulse->options.tab;
	uint64_t patience_ms = MAX(BUSY_MIN_MS, pulse->options.timeout_ms / BUSY_SHARE);

	if (!tab)
		return;
	if (pulse->question && !tab->navigating && !tab->dialog) {
		pulse->options.on_silence(pulse->options.context);
		return;
	}

	if (!pulse->question)
		ask(pulse, tab);
	if ((tab->stuck_call || tabs_is_printing()) && !tab->navigating)
		patience_ms /= STUCK_SHARE;
	timer_start(pulse->timer, patience_ms);
}

struct pulse *pulse_start(const struct pulse_options *options)
{
	struct pulse *pulse = must_alloc(sizeof(*pulse));

	pulse->options = *options;
	pulse->timer = timer_new(take_pulse, pulse);
	take_pulse(pulse);
	return pulse;
}

bool pulse_is_awaited(const struct pulse *pulse)
{
	return pulse && pulse->question != 0;
}

void pulse_free(struct pulse *pulse)
{
	if (!pulse)
		return;
	if (tabs_cdp())
		cdp_cancel(tabs_cdp(), pulse->question);
	timer_free(pulse->timer);
	free(pulse);
}
