#include "session/guest/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "common/limits.h"
#include "common/own.h"

/* A repeated group takes some of this for each repeat, and a line can be long. */
#define STACK_MIN (32 * KIB)
#define STACK_MAX (64 * MIB)

struct pattern {
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *context;
	pcre2_jit_stack *stack;
	bool is_native; /* Where the machine allows no generated code, PCRE2 interprets. */
};

static uint32_t compile_flags(unsigned int options)
{
	uint32_t flags = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF;

	if (options & PATTERN_IGNORE_CASE)
		flags |= PCRE2_CASELESS;
	if (options & PATTERN_LITERAL)
		return flags | PCRE2_LITERAL;
	return flags | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C;
}

struct pattern *pattern_new(const char *source, unsigned int options, const char *what,
			    struct fault *fault)
{
	AUTO_PATTERN struct pattern *pattern = must_alloc(sizeof(*pattern));
	uint32_t modes =
		PCRE2_JIT_COMPLETE | (options & PATTERN_PREFIXES ? PCRE2_JIT_PARTIAL_HARD : 0);
	PCRE2_UCHAR cause[160];
	PCRE2_SIZE offset;
	int error;

	pattern->code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
				      compile_flags(options), &error, &offset, NULL);
	if (!pattern->code) {
		pcre2_get_error_message(error, cause, sizeof(cause));
		fault_format(fault, FAULT_INVALID_PARAMS, "%s is not valid: %s.", what, cause);
		return NULL;
	}

	pattern->match = pcre2_match_data_create(1, NULL);
	pattern->context = pcre2_match_context_create(NULL);
	if (!pattern->match || !pattern->context) {
		fault_errno(fault, -ENOMEM, "Cannot prepare the search");
		return NULL;
	}

	/* A pattern can ask for no generated code, and then compiling succeeds with none. */
	size_t size = 0;
	pattern->is_native = pcre2_jit_compile(pattern->code, modes) == 0 &&
			     pcre2_pattern_info(pattern->code, PCRE2_INFO_JITSIZE, &size) == 0 &&
			     size > 0;
	pattern->stack = pcre2_jit_stack_create(STACK_MIN, STACK_MAX, NULL);
	pcre2_jit_stack_assign(pattern->context, NULL, pattern->stack);
	pcre2_set_heap_limit(pattern->context, STACK_MAX / KIB);
	return take_ptr(&pattern);
}

void pattern_free(struct pattern **pattern)
{
	if (!*pattern)
		return;
	pcre2_jit_stack_free((*pattern)->stack);
	pcre2_match_context_free((*pattern)->context);
	pcre2_match_data_free((*pattern)->match);
	pcre2_code_free((*pattern)->code);
	free(take_ptr(pattern));
}

int pattern_find(struct pattern *pattern, const void *text, size_t size, size_t *ret_start)
{
	int r = (pattern->is_native ? pcre2_jit_match : pcre2_match)(
		pattern->code, text, size, 0, 0, pattern->match, pattern->context);
	if (r < 0)
		return r == PCRE2_ERROR_NOMATCH ? 0 : -E2BIG;

	*ret_start = pcre2_get_startchar(pattern->match);
	return 1;
}

bool pattern_may_continue(struct pattern *pattern, const char *text)
{
	return pcre2_match(pattern->code, (PCRE2_SPTR)text, strlen(text), 0, PCRE2_PARTIAL_HARD,
			   pattern->match, pattern->context) != PCRE2_ERROR_NOMATCH;
}
