# shellcheck shell=bash
# The start of what a named shell reads from descriptor 3. After it come the saved state and the
# call's own settings. The new state is appended to the same file, with a NUL to show that it is
# whole. The user's functions may have any name, hence "builtin".

# Out of the way of scripts. If the command did not get it, nor would an "exit" in a function.
exec 250>&3 3>&-
shopt -s expand_aliases

__deskbox_print_variables() {
	builtin local __deskbox_name __deskbox_all __deskbox_kept

	# Unlike compgen, this needs no fork.
	builtin eval '__deskbox_all=(' '"${!'{{A..Z},{a..z},_}'@}"' ')'
	for __deskbox_name in "${__deskbox_all[@]}"; do
		case $__deskbox_name in
		BASH_ENV) __deskbox_kept+=("$__deskbox_name") ;;
		_ | __deskbox_* | BASH | BASH_* | BASHOPTS | BASHPID | COMP_WORDBREAKS | DIRSTACK) ;;
		EPOCHREALTIME | EPOCHSECONDS | EUID | FUNCNAME | GROUPS | HISTCMD | LINENO) ;;
		PIPESTATUS | PPID | PWD | RANDOM | SECONDS | SHELLOPTS | SHLVL | SRANDOM | UID) ;;
		*) __deskbox_kept+=("$__deskbox_name") ;;
		esac
	done
	builtin declare -p "${__deskbox_kept[@]}"
}

# A function may need extglob to parse, even if that is off by now. errexit, nounset and xtrace are
# left out: a script's "set -eux" would otherwise trip up every later call.
__deskbox_print_state() {
	builtin shopt -p
	builtin shopt -po pipefail noglob noclobber
	builtin umask -p
	builtin printf '__deskbox_directory=%q\n' "${PWD:-$(builtin pwd)}"
	builtin echo __deskbox_clear
	__deskbox_print_variables
	builtin unset -f __deskbox_{clear,enter,save,print_variables,print_state}
	builtin echo builtin shopt -s extglob
	builtin declare -f
	builtin printf 'builtin '
	builtin shopt -p extglob
	builtin alias -p
	builtin printf '\0'
}

# So that a variable that was unset does not come back from the environment.
__deskbox_clear() {
	builtin local __deskbox_name __deskbox_all

	builtin eval '__deskbox_all=(' '"${!'{{A..Z},{a..z},_}'@}"' ')'
	for __deskbox_name in "${__deskbox_all[@]}"; do
		[[ ${!__deskbox_name@a} != *x* || $__deskbox_name == @(_|PWD|SHLVL) ]] ||
			builtin unset -v "$__deskbox_name"
	done
}

# A command that was meant for one directory must not run in another.
__deskbox_enter() {
	builtin local __deskbox_before=${OLDPWD-}

	[[ ${__deskbox_directory:-$PWD} == "$PWD" ]] && return
	if builtin cd -- "$__deskbox_directory" 2>/dev/null; then
		OLDPWD=$__deskbox_before
		return
	fi
	builtin echo "bash: cannot enter $__deskbox_directory again, so the command did not run;" \
		"this shell is now in $PWD" >&2
	builtin exit 1
}

# Passes on the status of what came before.
__deskbox_save() {
	builtin local __deskbox_status=$?

	builtin trap - ERR DEBUG RETURN
	builtin set +aeuvx
	__deskbox_print_state >&250
	__deskbox_saved=1
	builtin return "$__deskbox_status"
}

# For "exit" and "set -e". A command that runs to its end is saved even if it replaces this trap.
trap '{ [[ -n ${__deskbox_saved-} ]] || __deskbox_save; } 2>/dev/null' EXIT
