# bash completion for deskbox, made from its help by `make install`.

# Sets the caller's lists to what may follow those words.
_deskbox_describe() {
	case $1 in
@@table
	*) return 1 ;;
	esac
}

_deskbox() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local name=deskbox commands options valued paths word

	_deskbox_describe "$name"
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -- ]] && return
		[[ $commands ]] && _deskbox_describe "$name $word" && name+=" $word"
	done

	if [[ " $valued " == *" $previous "* ]]; then
		[[ " $paths " == *" $previous "* ]] || compopt +o default 2>/dev/null
	elif [[ $current == -* ]]; then
		mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current")
	elif [[ $commands ]]; then
		compopt +o default 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current")
	fi
}

complete -o default -F _deskbox deskbox
