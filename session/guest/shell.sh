# shellcheck shell=sh
# What shell.bash is for bash, for a root that has only sh. It keeps the directory, the umask and
# the exported variables, since sh cannot list its functions.

exec 9>&3 3>&-

# What shell.c writes is for both shells, and dash takes no "--" after eval.
builtin() {
	if [ "$1" = eval ]; then eval "$3"; else command "$@"; fi
}

# So that a variable that was unset does not come back from the environment.
__deskbox_clear() {
	for __deskbox_name in $(export -p); do
		__deskbox_name=${__deskbox_name%%=*}
		case $__deskbox_name in
		'' | [0-9]* | *[!A-Za-z0-9_]* | PWD | IFS | OPTIND | __deskbox_*) ;;
		*) unset "$__deskbox_name" ;;
		esac
	done
}

# A command that was meant for one directory must not run in another.
__deskbox_enter() {
	[ "${__deskbox_directory:-$PWD}" = "$PWD" ] && return
	__deskbox_before=${OLDPWD-}
	if command cd -- "$__deskbox_directory" 2>/dev/null; then
		OLDPWD=$__deskbox_before
		return
	fi
	echo "sh: cannot enter $__deskbox_directory again, so the command did not run;" \
		"this shell is now in $PWD" >&2
	exit 1
}

# Passes on the status of what came before. "export -p" does the quoting.
__deskbox_save() {
	__deskbox_status=$?
	set +aeuvx
	__deskbox_directory=$PWD
	unset PWD
	export __deskbox_directory
	{
		command printf '__deskbox_clear\numask '
		command umask
		export -p
		# shellcheck disable=SC2016
		command printf '%s\n\0' '__deskbox_before=$__deskbox_directory
			unset __deskbox_directory; __deskbox_directory=$__deskbox_before'
	} >&9
	__deskbox_saved=1
	return "$__deskbox_status"
}

trap '{ [ -n "${__deskbox_saved-}" ] || __deskbox_save; } 2>/dev/null' EXIT
