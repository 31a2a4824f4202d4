/* Screenshots, and the size of the screen. */
#include "clients/cli/numbers.h"
#include "clients/cli/picture.h"
#include "common/own.h"

static const struct option_spec options[] = {
	PICTURE_OPTIONS,
	{ 0 },
};

static int shot_run(struct invocation *invocation)
{
	AUTO_JSON json_t *params = json_object();
	AUTO_ANSWER struct client_answer answer = { 0 };

	return picture_pass_options(invocation, params)
		?: invocation_call(invocation, "screen.shot", take_ptr(&params), &answer)
		?: picture_deliver(invocation, &answer);
}

const struct command command_shot = {
	.name = "shot",
	.summary = "Save a screenshot, and print the file's name.",
	.usage = "[ID]",
	.example = "deskbox shot -o page.png\n"
		   "deskbox shot --fit 1280x720 --cursor -o small.jpg\n"
		   "deskbox shot --region 0,0,640,400 -o - >corner.png\n",
	.options = options,
	.takes_session = true,
	.run = shot_run,
};

static int resize_run(struct invocation *invocation)
{
	AUTO_JSON json_t *size = numbers_split(invocation_word(invocation, 0), "x", 2);

	if (!size)
		return invocation_refuse("The size is WIDTHxHEIGHT, such as 1920x1080.");
	return invocation_call(invocation, "screen.resize",
			       json_pack("{sO sO}", "width", json_array_get(size, 0), "height",
					 json_array_get(size, 1)),
			       NULL);
}

const struct command command_resize = {
	.name = "resize",
	.summary = "Change the size of the screen.",
	.usage = "[ID] WIDTHxHEIGHT",
	.example = "deskbox resize 1920x1080\n",
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = resize_run,
};
